"""A random forest that predicts quantiles and intervals."""

from collections.abc import Iterable
from functools import cached_property
from math import ceil, e
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from hornbeam._data.blocks import RowReader
from hornbeam._data.table import Table
from hornbeam._estimator.base import Regressor
from hornbeam._estimator.cart_forest import CartForest
from hornbeam._estimator.copies import find_copies
from hornbeam._estimator.docstrings import documented
from hornbeam._estimator.leaf_samples import (
    OTHER_ROWS,
    checked_samples,
    collect_samples,
    least_depths,
)
from hornbeam._estimator.out_of_bag import (
    FOLDS,
    Jury,
    Regrow,
    Samples,
    count_votes,
    leaves_few_voters,
    no_votes,
    out_of_bag_results,
    stand_ins,
)
from hornbeam._estimator.parameters import is_word
from hornbeam._estimator.problem import Problem
from hornbeam._estimator.samples import Draws, bootstraps_of
from hornbeam._metrics import Floats
from hornbeam._model.model import Model, model_of
from hornbeam._predict.dispatch import binary_predictor_of
from hornbeam._predict.distributions import ROUNDING_ALLOWED
from hornbeam._predict.quantile_predictor import MEDIAN, QuantilePredictor
from hornbeam._state.checks import native, numbers, part, require
from hornbeam._state.state import State
from hornbeam.ensemble._forests import RandomForestRegressor
from hornbeam.tree._cart import DecisionTreeRegressor


@documented
class RandomForestQuantileRegressor(Regressor, CartForest):
    """A random forest whose leaves keep their targets, so that it predicts quantiles and intervals.

    Its trees are those of `RandomForestRegressor`. The model holds every training target.
    """

    _tree_class, _splitter = DecisionTreeRegressor, "best"
    _predicts_quantiles = True
    _stored: ClassVar[Any] = (*CartForest._stored, "_leaf_samples", "_depths")
    _derived = (*CartForest._derived, "_cache")
    _measured = (*CartForest._measured, "_depths")

    _leaf_samples: dict[str, Any] | None = None
    """The fields of `LeafSamples`, and the `seeds` of the trees that they belong to."""
    _depths: Floats | None = None
    """For each of their targets, how deep it lies in its out-of-bag distribution."""

    __init__ = RandomForestRegressor.__init__

    def predict(self, X: Any, quantiles: Any = 0.5) -> Floats:
        """The quantiles of the target for each row of X: by default the median.

        `quantiles` is a number from 0 to 1, a list of them, or "mean" for the prediction of
        `RandomForestRegressor`. The axes of the result are the row, the output if there are
        several, and the quantile if there are several. Each quantile is a training target.
        """
        if is_word(quantiles, "mean"):
            predictor, table = super()._prepare(X)
            found = predictor.values(table, self.n_jobs)
        else:
            levels = _levels_of(quantiles)
            own, table = self._prepare(X)
            found = own.quantiles(table, levels, self.n_jobs)
            found = found[..., 0] if len(levels) == 1 else found
        return found[:, 0] if self.n_outputs_ == 1 else found

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """A low and a high bound for each row of X, between which about `coverage` of targets lie.

        The bounds are quantiles, at the levels that covered this share of the training rows out of
        bag. The shape is (rows, 2), or with several outputs (rows, outputs, 2).
        """
        if not (isinstance(coverage, Real) and 0 < coverage < 1):
            raise ValueError(
                f"coverage must be above 0 and below 1, such as 0.9: not {coverage!r}."
            )
        predictor, table = self._prepare(X)
        depths = self._least_depths(float(coverage))[:, np.newaxis]
        tails = depths.clip(0, 0.5)
        # The upper bound is the last target that has so much at or above it.
        levels = np.hstack([tails, np.minimum(1 - tails + 10 * ROUNDING_ALLOWED, 1)])
        bounds = predictor.quantiles(table, levels, self.n_jobs)
        if (depths < 0).any():
            # Even the whole range of a row's leaves covers too little.
            ends = np.array([values[[0, -1]] for values in predictor.distinct])
            bounds = (bounds + np.minimum(depths, 0) * [1, -1]).clip(ends[:, :1], ends[:, 1:])
        return bounds[:, 0] if self.n_outputs_ == 1 else bounds

    def mean_forest(self) -> RandomForestRegressor:
        """The same trees as a `RandomForestRegressor`, which every export takes."""
        forest = RandomForestRegressor(**self.get_params())
        forest._adopt_grown(model_of(self), self._seeds(), self._all_draws())
        return forest

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if getattr(self, "monotonic_cst", None) is not None:
            raise ValueError(
                "Quantiles are training targets, so they cannot keep to monotonic_cst. "
                "For constrained means, use RandomForestRegressor."
            )

    @cached_property
    def _cache(self) -> dict[Any, Any]:
        return {}

    def _least_depths(self, coverage: float) -> Floats:
        if self._depths is None or self._leaf_samples is None:
            raise ValueError(
                "predict_interval is calibrated on out-of-bag rows, so it needs a forest that was "
                "fitted with bootstrap=True and not pruned afterwards. For intervals that are not "
                "calibrated, use predict(X, quantiles=[0.05, 0.95])."
            )
        last = self._cache.get("depths")
        if last is None or last[0] != coverage:
            depths = least_depths(self._depths, self._leaf_samples["weights"], coverage)
            last = self._cache["depths"] = coverage, depths
        return last[1]

    def _prepare(self, X: Any, check_input: bool = True) -> tuple[QuantilePredictor, Table]:
        return self._quantiles(), super()._prepare(X, check_input)[1]

    def _quantiles(self) -> QuantilePredictor:
        means, predictor = binary_predictor_of(model_of(self)), self._cache.get("predictor")
        if predictor is None or predictor.means is not means:
            self._check_trees()
            samples = checked_samples(self._leaf_samples, model_of(self))
            predictor = self._cache["predictor"] = QuantilePredictor(means, samples)
        return predictor

    @property
    def _has_intervals(self) -> bool:
        return self._depths is not None and not np.isnan(self._depths).all()

    def _check_trees(self) -> None:
        if self._leaf_samples is None or self._leaf_samples["seeds"] != self._seeds():
            raise ValueError(
                "estimators_ was changed, and the targets in its leaves are known only for the "
                "trees that were fitted. Fit again, or use mean_forest()."
            )

    def _measure(
        self,
        model: Model,
        problem: Problem,
        seeds: list[int],
        draws: list[Draws | None],
        regrow: Regrow,
    ) -> dict[str, Any]:
        if None in draws or len({each[1] is None for each in draws if each}) > 1:
            raise ValueError(OTHER_ROWS)
        means, rows = binary_predictor_of(model), RowReader(problem.table)
        samples, bootstraps = None, bootstraps_of(draws)
        if self.bootstrap:
            samples = Samples(seeds, bootstraps, rows.n_rows, self.n_jobs)
        kept, places = collect_samples(means, problem, rows, samples, self.n_jobs)
        predictor = QuantilePredictor(means, kept)
        results: dict[str, Any] = {
            "_leaf_samples": kept._asdict() | {"seeds": list(seeds)},
            "_cache": {"predictor": predictor},
        }
        if samples is None:
            return results
        copies = find_copies(problem.table, problem.y)
        juries: Iterable[Jury]
        if leaves_few_voters(copies, bootstraps[-1]):
            # With under a third of the trees for each row, the intervals would be too wide.
            by_fold = [seeds[: ceil(len(seeds) / e)]] * FOLDS
            juries = stand_ins(model, problem, copies, by_fold, bootstraps[-1], regrow, self.n_jobs)
        else:
            juries = [Jury(model, samples, samples.voters_without(copies))]
        votes, depths = no_votes(problem), np.full(problem.y.shape, np.nan)
        medians = depths.copy()
        own_places, levels = places, MEDIAN if self.oob_score else MEDIAN[:0]
        for jury in juries:
            if jury.model is not model:
                means = binary_predictor_of(jury.model)
                kept, own_places = collect_samples(means, problem, rows, jury.samples, self.n_jobs)
                predictor = QuantilePredictor(means, kept)
            found, own = predictor.out_of_bag(rows, own_places, jury.voters, levels, self.n_jobs)
            depths[places] = np.fmax(depths[places], own)  # One jury votes on each row.
            if self.oob_score:
                votes = count_votes(jury, problem, self.n_jobs, votes)
                medians = np.fmax(medians, found[..., 0])
        results["_depths"] = depths
        if self.oob_score:
            results |= out_of_bag_results(self.oob_score, problem, votes, medians)
        return results

    def __getstate__(self) -> State:
        if self._model is not None:
            self._check_trees()
        return super().__getstate__()

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        if self._model is None:
            return
        shape = checked_samples(self._leaf_samples, self._model).targets.shape
        seeds = numbers(vars(self), "_tree_seeds", len(self), "i").tolist()
        require(part(self._leaf_samples, "seeds", list) == seeds, "its targets are of other trees")
        depths = None if self._depths is None else native(self._depths)
        is_fit = depths is None or (depths.dtype == np.float64 and depths.shape == shape)
        require(is_fit, "its intervals do not match its targets")


def _levels_of(quantiles: Any) -> Floats:
    levels = np.atleast_1d(np.asarray(quantiles, object))
    are_numbers = all(isinstance(level, Real) and 0 <= float(level) <= 1 for level in levels.flat)
    if not (are_numbers and levels.ndim == 1 and len(levels)):
        raise ValueError(
            f'quantiles must be a number from 0 to 1, a list of them, or "mean": not {quantiles!r}.'
        )
    return levels.astype(np.float64)
