"""How well a model does on rows that it has not seen, and whether that is too good to be true."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.metrics import (
    accuracy_score,
    mean_absolute_error,
    r2_score,
    recall_score,
    root_mean_squared_error,
)

import hornbeam
from hornbeam._cli.dataset import Dataset

FOLDS = 5
MOST_ROWS_FOR_ALL_FOLDS = 2_000
"""With more rows than this, one fold is enough to measure by."""

_MOST_ROWS_FOR_GIVEAWAYS = 20_000
_LEAST_ROWS_FOR_GIVEAWAYS = 30
_LEAST_SUSPECT_IMPORTANCE = 0.1

Positions = NDArray[np.intp]
Split = tuple[Positions, Positions]


@dataclass(frozen=True)
class Scores:
    model: dict[str, float]
    baseline: dict[str, float]
    """The scores of always answering the commonest class, or the mean."""
    n_rows: int
    n_folds: int


def target_numbers(data: Dataset) -> NDArray[Any]:
    """The target, with each class as its position among the sorted labels."""
    if not data.is_classification:
        return data.y.to_numpy()
    encoded = data.y.dictionary_encode()
    labels = np.array(encoded.dictionary.to_pylist(), object)
    return labels.argsort().argsort()[encoded.indices.to_numpy()]


def make_folds(data: Dataset, seed: int, n_folds: int = FOLDS) -> list[Split]:
    """Shuffled folds that share out each class evenly, however rare it is."""
    order = np.random.default_rng(seed).permutation(len(data.y))
    if data.is_classification:
        order = order[np.argsort(target_numbers(data)[order], kind="stable")]
    fold = np.empty(len(order), np.intp)
    fold[order] = np.arange(len(order)) % n_folds
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(fold.max() + 1)]


def scoring_folds(data: Dataset, seed: int) -> list[Split]:
    return make_folds(data, seed)[: FOLDS if len(data.y) <= MOST_ROWS_FOR_ALL_FOLDS else 1]


def subset(data: Dataset, rows: Positions) -> Dataset:
    weights = None if data.weights is None else data.weights[rows]
    return replace(data, X=data.X.take(rows), y=data.y.take(rows), weights=weights)


def held_out_scores(
    estimator: Any, data: Dataset, folds: list[Split], on_fold: Callable[[], Any] = lambda: None
) -> Scores:
    """Fit without each fold, pruning included, and score the answers for all of them together."""
    truth = target_numbers(data)
    labels = (
        sorted(data.y.dictionary_encode().dictionary.to_pylist()) if data.is_classification else []
    )
    answers, baselines = [], []
    for train, test in folds:
        part = subset(data, train)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the fit on all rows has said it already
            model = clone(estimator).fit(part.X, part.y, **part.fit_arguments)
        answer = model.predict(data.X.take(test))
        if data.is_classification:
            answer = pc.index_in(pa.array(answer), pa.array(labels)).to_numpy()
            usual = np.bincount(truth[train], part.weights).argmax()
        else:
            usual = np.average(truth[train], weights=part.weights)
        answers.append(answer)
        baselines.append(np.full(len(test), usual))
        on_fold()
    rows = np.concatenate([test for _, test in folds])
    weights = None if data.weights is None else data.weights[rows]
    measure = _class_scores if data.is_classification else _number_scores
    model_scores, baseline = (
        measure(truth[rows], np.concatenate(a), weights) for a in (answers, baselines)
    )
    return Scores(model_scores, baseline, len(rows), len(folds))


def _class_scores(truth: NDArray[Any], answer: NDArray[Any], weights: Any) -> dict[str, float]:
    present = np.flatnonzero(np.bincount(truth, weights))
    return {
        "accuracy": accuracy_score(truth, answer, sample_weight=weights),
        "balanced_accuracy": recall_score(
            truth, answer, labels=present, average="macro", sample_weight=weights
        ),
    }


def _number_scores(truth: NDArray[Any], answer: NDArray[Any], weights: Any) -> dict[str, float]:
    measures = {"r2": r2_score, "rmse": root_mean_squared_error, "mae": mean_absolute_error}
    return {key: score(truth, answer, sample_weight=weights) for key, score in measures.items()}


def giveaways(data: Dataset, importances: dict[str, float], seed: int) -> dict[str, float]:
    """The columns that each predict the target almost perfectly alone, with their scores."""
    if len(data.y) < _LEAST_ROWS_FOR_GIVEAWAYS or data.X.num_columns == 1:
        return {}
    rows = np.random.default_rng(seed).permutation(len(data.y))[:_MOST_ROWS_FOR_GIVEAWAYS]
    data = subset(data, rows)
    folds = scoring_folds(data, seed)
    kind = "DecisionTreeClassifier" if data.is_classification else "DecisionTreeRegressor"
    tree = getattr(hornbeam, kind)(min_samples_leaf=1 + len(rows) // 1000)
    found = {}
    for name in [name for name, share in importances.items() if share >= _LEAST_SUSPECT_IMPORTANCE]:
        scores = held_out_scores(tree, replace(data, X=data.X.select([name])), folds)
        if data.is_classification:
            score = scores.model["accuracy"]
            is_suspect = 1 - score <= min(0.035, 0.1 * (1 - scores.baseline["accuracy"]))
        else:
            score = scores.model["r2"]
            is_suspect = score >= 0.97
        if is_suspect:
            found[name] = score
    return found
