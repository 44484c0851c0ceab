"""One fit: choose the size, search from the greedy tree, and prove the result if that is asked."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.builder import TreeBuilder
from hornbeam._cart.orders.learning import ONE_TREE
from hornbeam._cart.settings import CartSettings
from hornbeam._cart.training import Training
from hornbeam._data.schema import Target
from hornbeam._model.splits import Split
from hornbeam._optimal.axes import CodedTable, TableAxes
from hornbeam._optimal.exact.chains import chains_of
from hornbeam._optimal.exact.proof import Proof
from hornbeam._optimal.local.rows import BinnedRows, sample_of
from hornbeam._optimal.local.search import LocalSearch
from hornbeam._optimal.local.steps import best_of
from hornbeam._optimal.plans import Plan
from hornbeam._optimal.settings import SearchSettings
from hornbeam._optimal.shallow import shallow_search
from hornbeam._optimal.sizing import choose_settings
from hornbeam._optimal.targets import Targets
from hornbeam._threads import run_in_threads

_MOST_STEPS = 1e13  # About three hours of one core.
_MOST_PROVEN_DEPTH = 32
_FOLD_ROWS = 10_000

Fold = tuple[NDArray[Any], NDArray[Any]]


class Found(NamedTuple):
    """The result of a search."""

    splits: list[Split | None]
    lower_bound: float | None = None
    """On the mean loss, after an exact search."""
    is_proven: bool = False


@dataclass
class OptimalLearner:
    """Searches a table whose rows all have some weight."""

    coded: CodedTable
    target: Target
    y: NDArray[Any]
    targets: Targets
    greedy_weights: NDArray[np.float64] | None
    """Those with which CART would search."""
    _training: Training | None = None
    """The table as CART encodes it, which all greedy trees share."""

    def tuned(
        self, settings: SearchSettings, folds: Sequence[Fold], large_leaf: int
    ) -> SearchSettings:
        """With the size that does best on the folds, and `large_leaf` as the least if it helps."""

        def divided(fold: Fold) -> tuple[BinnedRows, BinnedRows]:
            axes = TableAxes(self.coded)
            if self.coded.many_valued:  # Their orders must not have seen the held-out rows.
                own = self.greedy_weights
                weights = np.ones(len(self.y)) if own is None else own.copy()
                weights[fold[1]] = 0
                axes = self._greedy(settings, weights, n_threads=1)[0]

            def sample(among: NDArray[Any]) -> BinnedRows:
                def take(drawn: NDArray[Any]) -> BinnedRows:
                    return axes.rows(self.targets, among.take(drawn))

                return sample_of(self.targets.take(among), take, _FOLD_ROWS, settings.seed)

            return sample(fold[0]), sample(fold[1])

        parts = run_in_threads(divided, folds, settings.n_threads)
        return choose_settings(settings, parts, large_leaf)

    def find(self, settings: SearchSettings) -> Found:
        axes, greedy = self._greedy(settings, self.greedy_weights, settings.n_threads)
        rows = axes.rows(self.targets)
        search = LocalSearch(rows, replace(settings, search="fast"))
        found, proof = search.polished(search.search()), None
        if settings.search == "exact" and found.loss:
            proof = Proof(rows, chains_of(rows), settings.n_threads, settings.is_late)
            _check_effort(proof, settings)
        found = shallow_search(search, found)
        if settings.search == "thorough":
            search = LocalSearch(rows, settings)
            found = shallow_search(search, best_of(found, search.polished(search.search())))
        plan, loss = _no_worse_than(greedy, found.plan, search)
        if proof is None:
            is_exact = settings.search == "exact"
            return Found(axes.splits_of(plan), 0.0 if is_exact else None, is_exact)
        better, bound, is_proven = proof.run(
            settings.max_leaves, settings.depth, settings.least_rows, loss
        )
        plan = plan if better is None else search.polished(better).plan
        return Found(axes.splits_of(plan), bound * self.targets.unit, is_proven)

    def _greedy(
        self, settings: SearchSettings, weights: NDArray[np.float64] | None, n_threads: int
    ) -> tuple[TableAxes, Plan]:
        """Grow CART's tree of the same size, and give it as a plan."""
        table = self.coded.table
        greedy_settings = CartSettings(
            criterion="squared_error" if self.target.classes is None else "gini",
            draws_cuts=False,
            max_features=table.n_columns,
            max_depth=settings.max_depth,
            min_split_rows=2,
            min_leaf_rows=settings.least_rows,
            min_leaf_share=0.0,
            min_decrease=0.0,
            min_impurity=-inf,
            max_leaves=max(settings.max_leaves, 2),
            ccp_alpha=0.0,
            directions=None,
            caution=ONE_TREE,
        )
        if self._training is None:
            self._training = Training(table, self.target, self.y, greedy_settings, n_threads)
        training = copy(self._training)
        training.settings = greedy_settings
        builder = TreeBuilder(training)
        (tree,) = builder.grow([settings.seed], weights, n_threads=n_threads)
        axes = TableAxes(self.coded)
        axes.add_orders(builder.space.orders)
        return axes, axes.plan_of(tree)


def _no_worse_than(greedy: Plan, plan: Plan, search: LocalSearch) -> tuple[Plan, float]:
    """The plan, or else one made from the greedy tree, with its true loss."""
    loss, greedy_loss = run_in_threads(search.true_loss, (plan, greedy), search.settings.n_threads)
    if loss > greedy_loss:
        plan = search.polished(greedy).plan
        loss = search.true_loss(plan)
    return (search.pruned(greedy).plan, greedy_loss) if loss > greedy_loss else (plan, loss)


def _check_effort(proof: Proof, settings: SearchSettings) -> None:
    advice = "Lower max_depth (2 or 3 is usual), use fewer columns, or use search='thorough'."
    depth = settings.depth
    if depth > _MOST_PROVEN_DEPTH:
        raise ValueError(
            f"search='exact' goes to a depth of at most {_MOST_PROVEN_DEPTH}, not {depth}. {advice}"
        )
    if settings.deadline == inf and proof.expected_steps(depth) > _MOST_STEPS:
        raise ValueError(
            f"A proof at depth {depth} on this table is likely to take many hours. "
            f"{advice} With a time_limit, the search gives the best tree found by then."
        )
