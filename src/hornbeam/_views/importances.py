"""The columns that matter, as the command and the report rank them: on rows not learned from."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.blocks import RowReader
from hornbeam._explain.shuffles import Shuffler
from hornbeam._metrics import Floats
from hornbeam._model.criteria import CRITERIA
from hornbeam._model.importances import feature_importances, split_columns
from hornbeam._model.model import Model, model_of
from hornbeam._numerics.units import in_range, unit_of
from hornbeam._predict.dispatch import predictor_of
from hornbeam._views.given_rows import GivenRows

# Enough to measure by, yet a small part of the cost of a fit.
_MOST_ROWS, _LEAST_ROWS, _MOST_CELLS = 10_000, 500, 2**22
_MOST_WALKS, _LEAST_TREES = 400_000, 20
_SHUFFLED_ROWS, _MOST_REPEATS = 50_000, 8
_FALSE_ALARMS = 0.025
"""How often some column of a table of noise may pass for a real one."""
_MOST_OUTLIERS, _ROWS_FOR_AN_OUTLIER = 12, 400
_LEAST_SHARE = 0.002

_METHODS = {
    "unseen": (
        "on unseen rows",
        "the rise in error on unseen rows when one column is shuffled. A rise that chance could "
        "give counts as none.",
    ),
    "given": (
        "on the given rows",
        "the rise in error on the given rows when one column is shuffled. A rise that chance could "
        "give counts as none.",
    ),
    "out of bag": (
        "on out-of-bag rows",
        "the fall in impurity on the rows that each tree did not draw. A fall that chance could "
        "give counts as none.",
    ),
    "training": (
        "on the training rows",
        "the fall in impurity on the training rows. That flatters columns of many values, even "
        "those of noise.",
    ),
}
"""For each way to measure: which rows it takes, and what the importances are shares of."""


class Importances(NamedTuple):
    """Each column's share. They add up to 1, unless no column matters."""

    shares: Floats
    method: str

    @property
    def rows(self) -> str:
        return _METHODS[self.method][0]

    @property
    def meaning(self) -> str:
        return f"A column's importance is its share of {_METHODS[self.method][1]}"


def known_importances(estimator: Any) -> Importances:
    """The best that a fitted model can tell without rows."""
    model = model_of(estimator)
    unseen, out_of_bag = (getattr(estimator, f"{of}_importances_", ()) for of in ("unseen", "oob"))
    if np.shape(unseen) == (model.schema.n_columns,):
        return Importances(np.asarray(unseen, np.float64), "unseen")
    if np.shape(out_of_bag) == (model.schema.n_columns,):
        return _out_of_bag(np.asarray(out_of_bag, np.float64), model)
    return Importances(feature_importances(model), "training")


def importances_on(given: GivenRows) -> Importances:
    """The best that a model can tell with these rows, which may be those that it learned from."""
    if not given.are_training_rows:
        return measure_importances(given.estimator, [given], "given")
    known = known_importances(given.estimator)
    return (known.method == "training" and _measure_out_of_bag(given)) or known


def _measure_out_of_bag(given: GivenRows) -> Importances | None:
    """None unless this is a forest whose trees are known to have drawn from these rows."""
    if not getattr(given.estimator, "bootstrap", False):
        return None
    most_trees = max(_LEAST_TREES, _MOST_WALKS // given.table.n_rows)
    gains = given.estimator._out_of_bag_importances(given.table, given.y, given.weights, most_trees)
    return None if gains is None else _out_of_bag(gains, given.model)


def _out_of_bag(gains: Floats, model: Model) -> Importances:
    # In these units a column of noise had deviations of 0.1 to 0.5, on tables of 100 to 6,000 rows.
    noise = 0.7 * max(1 - gains.sum(), 0) / np.sqrt(model.schema.n_rows or np.inf)
    return _as_shares(gains, max(noise, -gains.min()), "out of bag")


def _as_shares(gains: Floats, bars: Any, method: str) -> Importances:
    gains = np.where(gains > bars, gains, 0)
    gains[gains < min(_LEAST_SHARE * gains.sum(), gains.max() / 100)] = 0
    return Importances(gains / (gains.sum() or 1), method)


def measure_importances(
    estimator: Any,
    trials: Sequence[GivenRows],
    method: str = "unseen",
    training: GivenRows | None = None,
) -> Importances:
    """Each trial has a model made like `estimator`, and rows to score it on.

    `training` are the rows of `estimator`, if no row is a copy or a close neighbour of another.
    """
    model = model_of(estimator)
    used = split_columns(model)
    affordable = min(
        _MOST_CELLS // (len(used) * model.target.width + 1), _MOST_WALKS // len(model.trees)
    )
    most_rows = np.clip(affordable, _LEAST_ROWS, _MOST_ROWS)
    n_rows = min(sum(trial.table.n_rows for trial in trials), most_rows)
    n_repeats = np.clip(min(_SHUFFLED_ROWS, affordable) // n_rows, 1, _MOST_REPEATS)
    unit = 1.0 if model.target.classes else max(unit_of(trial.y) for trial in trials)

    rises, weights, generator = [], [], np.random.default_rng(0)
    for trial in trials:
        chosen = np.sort(generator.permutation(trial.table.n_rows)[:most_rows])
        weights.append(np.ones(len(chosen)) if trial.weights is None else trial.weights[chosen])
        donors = np.array([generator.permutation(len(chosen)) for _ in range(n_repeats)])
        rises.append(_rises(trial, chosen, donors, used, unit))
    each_row, shares = np.hstack(rises), in_range(np.concatenate(weights))
    shares = shares / (shares.sum() or 1)
    means = (each_row * shares).sum(axis=1)
    deviations = np.sqrt((((each_row - means[:, np.newaxis]) * shares) ** 2).sum(axis=1))
    gains, bars = np.zeros((2, model.schema.n_columns))
    gains[used] = means
    bars[used] = deviations * NormalDist().inv_cdf(1 - _FALSE_ALARMS / max(len(used), 2))
    # Few unseen rows can miss a weak column. Any rise counts for one that has passed a test on all
    # rows: pruning by cross-validation, or the out-of-bag gains.
    if hasattr(estimator, "ccp_alpha_"):
        bars[:] = 0
    elif training and ((gains > 0) & (gains <= bars)).any():
        passed = _measure_out_of_bag(training)
        bars[passed.shares > 0 if passed else []] = 0
    return _as_shares(gains, bars, method)


def _rises(
    given: GivenRows, chosen: NDArray[Any], donors: NDArray[Any], used: NDArray[Any], unit: float
) -> Floats:
    """How far each chosen row's error rises, on average, when each `used` column is shuffled."""
    model, rows, truth = given.model, RowReader(given.reader.table(chosen)), given.y[chosen] / unit
    size = np.abs if CRITERIA[model.criterion].uses_medians else np.square
    if model.target.classes is not None:
        # The error is then the Brier score, which a rare class moves too.
        outputs = zip(given.truths, map(len, model.target.classes), strict=True)
        truth = np.hstack([each.values[chosen, None] == np.arange(n) for each, n in outputs])

    def errors(values: Floats) -> Floats:
        return size(values / unit - truth).sum(axis=-1)

    # A quantile forest is measured by the means of its trees, which is far quicker.
    shuffler = Shuffler(predictor_of(model), rows, True, given.estimator.n_jobs)
    before, rises = errors(shuffler.unshuffled().values), np.zeros((len(used), rows.n_rows))
    position = {column: at for at, column in enumerate(used.tolist())}
    for columns, _, predictions in shuffler.batches(donors):
        for column, values in zip(columns.tolist(), predictions.values, strict=True):
            if column in position:
                rises[position[column]] += _tamed(errors(values) - before).sum(axis=0)
    return rises / len(donors)


def _tamed(changes: Floats) -> Floats:
    """Limit the few largest changes, by shuffle and row: a tiny leaf can drown out all the others.

    For a column of noise rises and falls are alike, so one limit for both favours neither.
    """
    n_limited = len(changes) * min(_MOST_OUTLIERS, changes.shape[1] // _ROWS_FOR_AN_OUTLIER)
    limit = np.partition(abs(changes), -1 - n_limited, axis=None)[-1 - n_limited]
    return changes.clip(-limit, limit)
