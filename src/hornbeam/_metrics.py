"""Accuracy, R² and the other common scores, for one model or for many candidates at once.

scikit-learn's metrics take most of a second to import, and a millisecond a call: far longer than
reading a candidate off a grown tree. Each of `METRICS` gives one score per candidate, or NaN where
it leaves the result (often an error or a warning) to scikit-learn's scorer.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import UndefinedMetricWarning

from hornbeam._numerics.units import unit_of

Floats = NDArray[np.float64]

LUCK = 3.0
"""A tree may lead a single leaf by so many standard errors through luck alone."""


class Truth(NamedTuple):
    """The rows to score on, for a model of one output."""

    values: NDArray[Any]
    """Numbers, or positions in `classes`."""
    weights: Floats | None = None
    classes: Sequence[Any] = ()
    """The model's classes, then those that only these rows have."""
    unit: float = 1.0
    """Errors are divided by this before they are squared or summed, to keep them in range."""

    def total(self, terms: NDArray[Any]) -> Floats:
        return (terms if self.weights is None else terms * self.weights).sum(axis=-1)

    @property
    def weight(self) -> float:
        return len(self.values) if self.weights is None else self.weights.sum()

    @property
    def sum_of_squares(self) -> Floats:
        """About the mean."""
        values = self.values if self.unit == 1 else self.values / self.unit
        return self.total((values - self.total(values) / self.weight) ** 2)


class Tallies(NamedTuple):
    """Weights by candidate and class."""

    right: NDArray[Any]
    predicted: NDArray[Any]
    true: NDArray[Any]


@dataclass
class Outcome:
    """What several candidates predict for the same rows."""

    truth: Truth
    predicted: NDArray[Any]
    """A row per candidate, like `truth.values`."""
    shares: Floats | None = None
    """By candidate, row and class."""

    @cached_property
    def tallies(self) -> Tallies:
        return self._tally(self.truth.weights)

    @cached_property
    def occurs(self) -> NDArray[np.bool_]:
        """The classes that are true or predicted for some row, even a row of no weight."""
        counts = self.tallies if self.truth.weights is None else self._tally(None)
        return counts.predicted + counts.true > 0

    def _tally(self, weights: Floats | None) -> Tallies:
        count, width = len(self.predicted), len(self.truth.classes)
        cells = 2 * (self.predicted + width * np.arange(count)[:, None])
        cells += self.predicted == self.truth.values
        repeated = None if weights is None else np.tile(weights, count)
        tally = np.bincount(cells.ravel(), repeated, 2 * count * width).reshape(count, width, 2)
        true = np.broadcast_to(np.bincount(self.truth.values, weights, width), (count, width))
        return Tallies(tally[..., 1], tally.sum(axis=2), true)

    def undecided(self) -> Floats:
        return np.full(len(self.predicted), np.nan)


def accuracy(right: Any, truth: Truth) -> Any:
    """From the weight of the rows that were predicted rightly, or without weights their number."""
    return right / truth.weight


def _accuracy(outcome: Outcome) -> Floats:
    truth = outcome.truth
    return accuracy(truth.total(outcome.predicted == truth.values), truth)


def _balanced_accuracy(outcome: Outcome) -> Floats:
    right, _, true = outcome.tallies
    is_true = true[0] > 0
    return (right[:, is_true] / true[:, is_true]).mean(axis=1)


_RATIOS: dict[str, Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]] = {
    "precision": lambda right, predicted, true: (right, predicted),
    "recall": lambda right, predicted, true: (right, true),
    "f1": lambda right, predicted, true: (2 * right, true + predicted),
}


def _class_ratio(name: str, average: str, outcome: Outcome) -> Floats:
    above, below = _RATIOS[name](*outcome.tallies)
    if average == "micro":
        return above.sum(axis=1) / below.sum(axis=1)
    counted, classes = outcome.occurs, outcome.truth.classes
    if average == "binary":
        if len(classes) != 2 or 1 not in classes:
            return outcome.undecided()
        counted = np.broadcast_to([label == 1 for label in classes], counted.shape)
    if np.any(counted & (below == 0)):
        warnings.warn(
            f"The {name} of a class that is never predicted, or never true, counts as 0.",
            UndefinedMetricWarning,
            stacklevel=2,
        )
    weights = outcome.tallies.true if average == "weighted" else counted
    return (np.where(below > 0, above / below, 0) * weights).sum(axis=1) / weights.sum(axis=1)


def _has_every_class(outcome: Outcome) -> bool:
    assert outcome.shares is not None
    counts = np.bincount(outcome.truth.values, minlength=len(outcome.truth.classes))
    return len(counts) == outcome.shares.shape[2] > 1 and bool(counts.all())


def _neg_log_loss(outcome: Outcome) -> Floats:
    if outcome.shares is None or not _has_every_class(outcome):
        return outcome.undecided()
    truth, least = outcome.truth, np.finfo(np.float64).eps
    own = outcome.shares[:, np.arange(len(truth.values)), truth.values]
    return truth.total(np.log(np.clip(own, least, 1 - least, order="C"))) / truth.weight


def _neg_brier_score(outcome: Outcome) -> Floats:
    """It is the same for either of two classes, so text labels need no `pos_label`."""
    if outcome.shares is None or not _has_every_class(outcome):
        return outcome.undecided()
    truth = outcome.truth
    errors = outcome.shares - (truth.values[:, np.newaxis] == np.arange(len(truth.classes)))
    return _neg_brier(truth.total(np.square(errors, out=errors).sum(axis=-1)), truth)


def _roc_auc(outcome: Outcome) -> Floats:
    truth = outcome.truth
    if outcome.shares is None or len(truth.classes) != 2 or not _has_every_class(outcome):
        return outcome.undecided()
    return areas_under_curve(outcome.shares[..., 1], truth.values, truth.weights)


def areas_under_curve(rankings: Floats, is_positive: NDArray[Any], weights: Any) -> Floats:
    """The ROC AUC of each row of `rankings`."""
    weights = 1.0 if weights is None else weights
    positive, negative = is_positive * weights, (1 - is_positive) * weights
    areas = np.empty(len(rankings))
    for candidate, shares in enumerate(rankings):
        level = np.unique(shares).searchsorted(shares)
        negatives = np.bincount(level, negative)
        areas[candidate] = np.bincount(level, positive) @ (negatives.cumsum() - negatives / 2)
    return areas / (positive.sum() * negative.sum())


def r2(squared_errors: Any, sum_of_squares: Any) -> Any:
    """As in scikit-learn, a constant target scores 1 if it is met and 0 if not."""
    return 1 - squared_errors / sum_of_squares if sum_of_squares else (squared_errors == 0) * 1.0


def _r2(total: Floats, truth: Truth) -> Floats:
    return r2(total, truth.sum_of_squares) if len(truth.values) > 1 else np.full(len(total), np.nan)


def _neg_mean_square(total: Floats, truth: Truth) -> Floats:
    return -total / truth.weight * truth.unit * truth.unit


def _neg_root_mean_square(total: Floats, truth: Truth) -> Floats:
    return -np.sqrt(total / truth.weight) * truth.unit


def _neg_mean(total: Floats, truth: Truth) -> Floats:
    return -total / truth.weight * truth.unit


def _neg_brier(total: Floats, truth: Truth) -> Floats:
    """As in scikit-learn, only one of two classes counts."""
    return -total / truth.weight / (2 if len(truth.classes) == 2 else 1)


class Additive(NamedTuple):
    """A score that follows from the weighted sum of one kind of error over the rows."""

    error: Literal["mistakes", "costs", "squared shares", "squared", "absolute"]
    score: Callable[[Floats, Truth], Floats]

    @property
    def for_classes(self) -> bool:
        return self.error in ("mistakes", "costs", "squared shares")


ADDITIVE = {
    "accuracy": Additive("mistakes", lambda total, truth: 1 - total / truth.weight),
    "neg_brier_score": Additive("squared shares", _neg_brier),
    "r2": Additive("squared", _r2),
    "neg_mean_squared_error": Additive("squared", _neg_mean_square),
    "neg_root_mean_squared_error": Additive("squared", _neg_root_mean_square),
    "neg_mean_absolute_error": Additive("absolute", _neg_mean),
}


def _score_numbers(metric: Additive, outcome: Outcome) -> Floats:
    truth = outcome.truth
    errors = truth.values - outcome.predicted
    if truth.unit != 1:
        errors /= truth.unit
    size = np.square if metric.error == "squared" else np.abs
    return metric.score(truth.total(size(errors, out=errors)), truth)


class Metric(NamedTuple):
    """How to work out a score, and what it needs."""

    compute: Callable[[Outcome], Floats]
    for_classes: bool
    needs_shares: bool = False


METRICS = {
    "accuracy": Metric(_accuracy, True),
    "balanced_accuracy": Metric(_balanced_accuracy, True),
    **{name: Metric(partial(_class_ratio, name, "binary"), True) for name in _RATIOS},
    **{
        f"{name}_{average}": Metric(partial(_class_ratio, name, average), True)
        for name in _RATIOS
        for average in ("micro", "macro", "weighted")
    },
    "neg_log_loss": Metric(_neg_log_loss, True, needs_shares=True),
    "neg_brier_score": Metric(_neg_brier_score, True, needs_shares=True),
    "roc_auc": Metric(_roc_auc, True, needs_shares=True),
    **{
        name: Metric(partial(_score_numbers, metric), False)
        for name, metric in ADDITIVE.items()
        if not metric.for_classes
    },
}
"""By the name of scikit-learn's scorer."""


def class_scores(truth: Truth, predicted: NDArray[Any]) -> dict[str, float]:
    """The scores that the command and the report show for one classifier."""
    outcome = Outcome(truth, predicted[np.newaxis])
    return {key: METRICS[key].compute(outcome).item() for key in ("accuracy", "balanced_accuracy")}


def number_scores(values: Floats, predicted: Floats, weights: Any = None) -> dict[str, float]:
    """The same for one regressor."""
    unit = unit_of(np.append(values, predicted))
    truth, errors = Truth(values, weights, unit=unit), values / unit - predicted / unit
    squared = truth.total(errors**2)
    # The mean of equal values may round, which would leave them a variance.
    variance = truth.sum_of_squares / truth.weight if np.ptp(values / unit) else 0
    return {
        "r2": r2(squared / truth.weight, variance),
        "rmse": -float(_neg_root_mean_square(squared, truth)),
        "mae": -float(_neg_mean(truth.total(np.abs(errors)), truth)),
    }


def class_truth(
    positions: NDArray[Any], labels: NDArray[Any], fitted: NDArray[Any], weights: Any = None
) -> Truth:
    """Rows whose classes are `positions` in `labels`, for a model whose classes are `fitted`."""
    known = {label: at for at, label in enumerate(fitted.tolist())}
    renumbered = [known.setdefault(label, len(known)) for label in labels.tolist()]
    return Truth(np.array(renumbered, np.int32).take(positions), weights, list(known))


def mean_and_std(scores: NDArray[np.float64]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Of each row of scores, which may be as large as the targets."""
    unit = unit_of(scores)
    scores = scores / unit
    return scores.mean(axis=1) * unit, scores.std(axis=1) * unit


def near_margin(standard_error: Any, gain: Any) -> Any:
    """How far a smaller tree may trail the best one, whose `gain` is its lead over a single leaf.

    The scores of a skewed target vary so much that half a standard error can reach that leaf.
    These shares, and `LUCK`, were chosen on the tables of benchmarks/self_pruning.py.
    """
    return np.fmin(0.5 * standard_error, 0.05 * gain)
