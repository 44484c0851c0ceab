"""Doubts about a score that is too poor to use, or too good to be true. They are said last."""

from dataclasses import replace

import numpy as np

import hornbeam
from hornbeam._cli.dataset import Dataset
from hornbeam._cli.scoring import Copies, assess, scoring_folds
from hornbeam._data.table import ArrayTable
from hornbeam._estimator.copies import find_copies
from hornbeam._files.messages import WARNING, flag, quoted
from hornbeam._model.spelling import counted
from hornbeam._views.evaluation import Evaluation
from hornbeam._views.given_rows import GivenRows

_LEAST_USEFUL_AUC = 0.6
_MOST_ROWS_FOR_GIVEAWAYS = 20_000
_LEAST_ROWS_FOR_GIVEAWAYS = 30
_LEAST_SUSPECT_IMPORTANCE = 0.1
_LEAST_SUSPECT_FIRST_SCORE = 0.85
"""Most columns fall short of this on the first fold, which spares the other four."""
_LEAST_SHARE_OF_COPIES = 0.01


def doubts_of_score(evaluation: Evaluation, rows: str) -> list[str]:
    # Where all the rows have one target, nothing can beat the baseline.
    if evaluation.beats_baseline or evaluation.truth.values.min() == evaluation.truth.values.max():
        return []
    if "mean_cost" in evaluation.scores:
        return [f"{WARNING}On {rows}, the model costs no less than one answer for all of them."]
    if evaluation.scores.get("auc", 0) >= _LEAST_USEFUL_AUC:
        return [
            f"On {rows}, the model is no more accurate than the baseline, but its probabilities "
            "rank the rows: see predict --proba. To predict a rare class, fit with "
            "--cost LABEL=N or --param class_weight=balanced."
        ]
    return [f"{WARNING}On {rows}, the model does no better than the baseline."]


def find_giveaways(
    data: Dataset, importances: dict[str, float], seed: int, copies: Copies
) -> dict[str, float]:
    """The columns that each predict the target almost perfectly alone, with their scores."""
    if len(data.y) < _LEAST_ROWS_FOR_GIVEAWAYS or data.X.num_columns == 1:
        return {}
    rows = np.random.default_rng(seed).permutation(len(data.y))[:_MOST_ROWS_FOR_GIVEAWAYS]
    data = data.take(rows)
    folds = scoring_folds(data, seed, None if copies is None else copies[rows])
    kind = "DecisionTreeClassifier" if data.is_classification else "DecisionTreeRegressor"
    tree = getattr(hornbeam, kind)(min_samples_leaf=1 + len(rows) // 1000)
    measure = "accuracy" if data.is_classification else "r2"
    found = {}
    for name in [name for name, share in importances.items() if share >= _LEAST_SUSPECT_IMPORTANCE]:
        alone = replace(data, X=data.X.select([name]))
        if assess(tree, alone, folds[:1]).evaluation.scores[measure] < _LEAST_SUSPECT_FIRST_SCORE:
            continue
        result = assess(tree, alone, folds).evaluation
        most_error = (
            min(0.035, 0.1 * (1 - result.baseline[measure])) if data.is_classification else 0.03
        )
        if 1 - (score := result.scores[measure]) <= most_error:
            found[name] = score
    return found


def doubts_of_giveaways(data: Dataset, scores: dict[str, float]) -> list[str]:
    form = "{:.1%} accuracy" if data.is_classification else "R² {:.3f}"
    return [
        f"{WARNING}{quoted(name)} alone gives {quoted(data.target)} away ({form.format(score)}). "
        f"If it is not known at the time of predicting, pass {flag('--drop', name)}."
        for name, score in scores.items()
    ]


def doubts_of_test_file(training: GivenRows, test: GivenRows) -> list[str]:
    """Whether the rows of `--test` include copies of training rows."""
    X = np.vstack([training.table.matrix(), test.table.matrix()])
    y = np.concatenate([training.truths[0].values, test.truths[0].values])
    copies, first = find_copies(ArrayTable(X, None, test.model.schema.types), y), len(training.y)
    count = 0 if copies is None else int(np.count_nonzero(copies[first:] < first))
    if all(np.array_equal(each[:first], each[first:], equal_nan=True) for each in (X, y)):
        count = len(test.y)  # Among few distinct rows, chance explains each copy but not them all.
    if count < _LEAST_SHARE_OF_COPIES * len(test.y):
        return []
    shared = f"The test file shares {counted(count, 'row')} with the training file"
    return [f"{WARNING}{shared}, so new rows will score lower."]
