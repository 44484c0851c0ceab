"""The moves of the local search. Each takes a plan, and gives one that is scored."""

from typing import NamedTuple

import numpy as np

from hornbeam._numerics.hashing import THRESHOLD, random_bits
from hornbeam._optimal.local.growth import new_growth
from hornbeam._optimal.local.refit import new_refit
from hornbeam._optimal.local.rows import BinnedRows
from hornbeam._optimal.local.working_tree import new_working_tree
from hornbeam._optimal.plans import ONE_LEAF, SIZE, Plan, PlanSplit
from hornbeam._optimal.targets import SLACK
from hornbeam._threads import raise_if_cancelled


class Scored(NamedTuple):
    """A plan, and its loss on some rows."""

    loss: float
    plan: Plan


def best_of(*found: Scored) -> Scored:
    """The first of those that tie."""
    best = found[0]
    for each in found:
        best = each if each.loss < best.loss * (1 - SLACK) else best
    return best


class Steps:
    """One thread's kernels, for some rows or any part of them. Every move ends by pruning."""

    def __init__(self, rows: BinnedRows, most_leaves: int, least_rows: int) -> None:
        self.tree = new_working_tree(rows, most_leaves, least_rows)
        self.growth, self.refit = new_growth(self.tree), new_refit(self.tree)

    def _finish(self, n_leaves: int) -> Scored:
        raise_if_cancelled()
        plan = self.tree.pruned(n_leaves)
        return Scored(self.tree.loss, plan)

    def pruned(self, rows: BinnedRows, plan: Plan, n_leaves: int) -> Scored:
        self.tree.start(rows, plan)
        return self._finish(n_leaves)

    def grown(self, rows: BinnedRows, plan: Plan, n_grown: int, n_leaves: int) -> Scored:
        self.tree.start(rows, plan)
        self.growth.grow(n_grown)
        return self._finish(n_leaves)

    def refitted(
        self, rows: BinnedRows, plan: Plan, n_leaves: int, n_passes: int, n_sorted: int
    ) -> Scored:
        self.tree.start(rows, plan)
        for _ in range(n_passes):
            raise_if_cancelled()
            if not self.refit.run(n_sorted):
                break
        return self._finish(n_leaves)

    def candidates(
        self, rows: BinnedRows, plan: Plan, counts: tuple[int, int, int], key: int
    ) -> list[PlanSplit]:
        """Splits for the root: the plan's own highest, those of the best axes, and drawn ones.

        The plan's root comes first, if it has one.
        """
        n_own, n_best, n_drawn = counts
        largest = np.argsort(-plan[:, SIZE], kind="stable")[: 1 + n_own]
        own = [(axis, cut, flip) for axis, cut, flip, size in plan[largest].tolist() if size > 1]
        self.tree.start(rows, ONE_LEAF)
        best = self.growth.best_splits(1 + max(n_best, n_drawn))
        # An axis that matters only together with another has its best split anywhere.
        ordered = [axis for axis, _, _ in best[1:] + best[:1] if not rows.is_set[axis]]
        drawn = []
        for at in range(n_drawn if ordered else 0):
            axis, bits = ordered[at % len(ordered)], random_bits(key, THRESHOLD, at)
            share = 0.2 + 0.6 * (bits % 1024) / 1024
            cut = rows.last_code(axis, int(share * rows.n_bins[axis]))
            drawn.append((axis, int(cut), bits >> 10 & rows.has_blanks.item(axis)))
        return list(dict.fromkeys(own + best[: 1 + n_best] + drawn))
