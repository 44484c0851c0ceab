"""Fitting a model, and scoring it on rows that it has not seen."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import clone

from hornbeam._cli.console import progress
from hornbeam._cli.costs import for_fold
from hornbeam._cli.dataset import Dataset
from hornbeam._cli.time_order import Series, find_series, forward_folds, periods, time_text
from hornbeam._data.reading import read_training_table
from hornbeam._estimator.copies import find_copies
from hornbeam._estimator.folds import Fold, shuffled_folds
from hornbeam._files.messages import UserError, note, quoted
from hornbeam._metrics import Truth
from hornbeam._model.batches import pack_trees
from hornbeam._model.model import model_of, predicts_quantiles
from hornbeam._model.spelling import counted, decimals_for, quantities
from hornbeam._numerics.units import in_range
from hornbeam._views.evaluation import MOST_CLASSES_FOR_AUC, Evaluation, class_areas, evaluate
from hornbeam._views.given_rows import GivenRows

FOLDS = 5

_MOST_ROWS_FOR_ALL_FOLDS = 2_000
"""With more rows than this, one fold is enough to measure by."""
_LEAST_ROWS_TO_FIT = 3
_LEAST_SHARE_OF_TREND = 0.25
_COVERAGE = 0.9
_MOST_ROWS_FOR_ALL_TREES, _TREES_KEPT = 10_000, 20

Copies = NDArray[np.intp] | None


@dataclass(frozen=True)
class Assessment:
    """The score of a model, and the trials that it comes from."""

    evaluation: Evaluation
    trials: list[GivenRows]
    latest: Evaluation | None = None
    """For a time series that was not declared as one, the score on its last rows."""


def copies_in(data: Dataset) -> Copies:
    """For each row, the row that it is a copy of, or itself."""
    with warnings.catch_warnings(action="ignore"):  # the fit says it too
        copies = find_copies(read_training_table(data.X, "from_dtype"), data.truth)
    if copies is not None:
        count = int(np.count_nonzero(copies != np.arange(len(copies))))
        note(
            f"Found {counted(count, 'copy', 'copies')} of other rows, more than chance explains. "
            "Copies stay in one fold, so that no row is scored on itself."
        )
    return copies


def make_folds(data: Dataset, seed: int, copies: Copies, n_folds: int = FOLDS) -> list[Fold]:
    """Shuffled folds that share out each class evenly, however rare it is."""
    n_rows, classes = len(data.y), data.truth if data.is_classification else None
    return shuffled_folds(np.arange(n_rows), classes, min(n_folds, n_rows), seed, copies)


def scoring_folds(data: Dataset, seed: int, copies: Copies) -> list[Fold]:
    return make_folds(data, seed, copies)[: FOLDS if len(data.y) <= _MOST_ROWS_FOR_ALL_FOLDS else 1]


def name_target(estimator: Any, name: str) -> Any:
    """Give a fitted model the name of its target, which every view then shows."""
    model = model_of(estimator)
    estimator._adopt(replace(model, target=replace(model.target, names=(name,))))
    return estimator


def fit_model(estimator: Any, data: Dataset) -> Any:
    model, count = clone(estimator), min(FOLDS, len(data.y))  # A tiny file allows few folds.
    if getattr(model, "cv", None) != FOLDS:
        return name_target(model.fit(data.X, data.y, **data.fit_arguments), data.target)
    model.cv = count
    if data.times is not None and data.times.min() < data.times.max():
        # Among shuffled rows, a tree that only recalls its neighbours in time would win.
        period = periods(data.times, count)
        count = period.max().item() + 1
        model.cv = [
            (np.flatnonzero(period != p), np.flatnonzero(period == p)) for p in range(count)
        ]
    model.fit(data.X, data.y, **data.fit_arguments).cv = count
    return name_target(model, data.target)


def fit_and_score(
    estimator: Any, data: Dataset, seed: int, copies: Copies
) -> tuple[Any, Assessment]:
    """The model of all rows, and the score of models that were made alike without some rows."""
    series = None
    if data.times is not None:
        folds, rows = _last_rows(Series(data.times, "", data.time))
        if len(folds[0][0]) < _LEAST_ROWS_TO_FIT:
            raise UserError(f"--time: it takes {_LEAST_ROWS_TO_FIT} rows before the latest ones.")
    else:
        folds, series = scoring_folds(data, seed, copies), find_series(data)
        held_out = f"{counted(len(folds[0][1]), 'row')} held out"
        rows = f"unseen rows ({f'{len(folds)}-fold cross-validation' if folds[1:] else held_out})"
    with progress("Fitting and scoring", "fits", 1 + len(folds) + (series is not None)) as bar:
        latest = series and _score_last_rows(estimator, data, series)
        bar.update(series is not None)
        assessment = assess(estimator, data, folds, rows, bar.update)
        assessment.evaluation.notes.extend(coverage_notes(assessment.trials))
        assessment = Assessment(
            assessment.evaluation, list(map(_thinned, assessment.trials)), latest
        )
        model = fit_model(estimator, data)
    time = data.time if series is None else series.column
    shares = dict(zip(data.X.column_names, model.feature_importances_, strict=True))
    if shares.get(time, 0) >= _LEAST_SHARE_OF_TREND:
        (assessment.latest or assessment.evaluation).notes.append(
            f"The model splits on {quoted(time)}, and trees cannot continue a trend: every later "
            "row is answered as if it had the last time in training."
        )
    return model, assessment


def _thinned(trial: GivenRows) -> GivenRows:
    """Two large forests would double the memory, and a few trees can rank the columns."""
    if not trial.model.is_forest or len(trial.y) <= _MOST_ROWS_FOR_ALL_TREES:
        return trial
    forest = trial.estimator
    forest = clone(forest.mean_forest() if predicts_quantiles(forest) else forest)
    few = replace(trial.model, trees=trial.model.trees[:_TREES_KEPT])
    forest._adopt(replace(few, trees=pack_trees(few)))
    y = trial.y if trial.target.classes is None else trial.target.classes[0][trial.y]
    return GivenRows(forest, trial.X, y, trial.weights)


def coverage_notes(trials: Sequence[GivenRows]) -> list[str]:
    """How well a quantile forest's intervals hold on these rows. Other models get no sentence."""
    if not all(predicts_quantiles(t.estimator) and t.estimator._has_intervals for t in trials):
        return []
    low, high = np.vstack([t.estimator.predict_interval(t.X, _COVERAGE) for t in trials]).T
    y = np.concatenate([trial.y[:, 0] for trial in trials])
    given = [trial.weights for trial in trials if trial.weights is not None]
    weights = in_range(np.concatenate(given)) if given else None
    covered = np.average((low <= y) & (y <= high), weights=weights)
    width = np.average(high - low, weights=weights)
    [apart] = quantities(np.array([width]), decimals_for(width))
    return [
        f"The predictions are medians. The bounds of predict --interval {_COVERAGE} hold "
        f"{covered:.1%} of these rows, and are {apart} apart on average."
    ]


def _last_rows(series: Series) -> tuple[list[Fold], str]:
    """The fold that holds out the last fifth of the rows, and its description."""
    train, test = forward_folds(series.times, FOLDS - 1)[-1]
    rows = f"the last {counted(len(test), 'row')}"
    if series.column is not None:
        rows += f" ({quoted(series.column)} from {time_text(series.times[test].min())})"
    return [(train, test)], f"{rows}, after learning from those before"


def _score_last_rows(estimator: Any, data: Dataset, series: Series) -> Evaluation | None:
    folds, rows = _last_rows(series)
    if len(folds[0][0]) < _LEAST_ROWS_TO_FIT:
        return None
    evaluation = assess(estimator, data, folds, rows).evaluation
    evaluation.notes.append(
        f"This looks like a time series: {series.reason}. Shuffled folds let a model learn from "
        f"later rows, so judge a forecast by this score. {series.option} also prunes for it."
    )
    return evaluation


def assess(
    estimator: Any,
    data: Dataset,
    folds: Sequence[Fold],
    rows: str = "",
    on_fold: Callable[[], Any] = lambda: None,
) -> Assessment:
    """Fit without each fold, pruning included, and score all the predictions together."""
    trials, predictions, areas = [], [], []
    for train, test in folds:
        with warnings.catch_warnings(action="ignore"):  # the fit on all rows has said it already
            model = fit_model(for_fold(estimator, data, train), data.take(train))
        part = data.take(test)
        trials.append(part.given_to(model))
        predictions.append(data.as_numbers(pa.array(model.predict(part.X))))
        if data.is_classification and len(data.labels) <= MOST_CLASSES_FOR_AUC:
            # Two folds' probabilities are not comparable, so each fold has its own AUC.
            shares = np.zeros((len(test), len(data.labels)))
            shares[:, data.as_numbers(pa.array(model.classes_))] = model.predict_proba(part.X)
            areas += class_areas(shares, _truth(data, test))
        on_fold()
    truth = _truth(data, np.concatenate([test for _, test in folds]))
    costs = getattr(estimator, "costs", None)
    evaluation = evaluate(rows, model_of(model), truth, np.concatenate(predictions), areas, costs)
    return Assessment(evaluation, trials)


def _truth(data: Dataset, rows: NDArray[np.intp]) -> Truth:
    weights = None if data.weights is None else data.weights[rows]
    return Truth(data.truth[rows], weights, data.labels if data.is_classification else ())
