"""The local search: the order of its moves, and how many it makes."""

import threading
from dataclasses import dataclass, field
from math import ceil
from typing import NamedTuple

import numpy as np

from hornbeam._numerics.hashing import CHILD, SAMPLE, random_bits
from hornbeam._optimal.local.rows import BinnedRows
from hornbeam._optimal.local.steps import Scored, Steps, best_of
from hornbeam._optimal.plans import ONE_LEAF, Plan, count_leaves, joined, parts_of, sides_of
from hornbeam._optimal.settings import SearchSettings
from hornbeam._threads import run_in_threads

_SMOOTHING, _CAUTIOUS_SMOOTHING = 0.1, 1.0
"""Counts of mistakes are flat almost everywhere, so the search adds this much entropy."""
_TIE_BREAK = 2.0**-30
"""At the end, entropy only chooses among trees that make equally costly mistakes."""
_OVERGROWTH = 1.4
_ROWS_PER_LEAF = 30
_POLISHING = 6  # Times as many rows as the search sees.
_CELLS_PER_THREAD = 40_000


class Effort(NamedTuple):
    """How hard to search."""

    candidates: tuple[int, int, int]
    """How many splits to try at a node, as `Steps.candidates` takes them."""
    n_refitted: int
    """The best few are refitted before they are compared."""
    n_rounds: int
    node_rows: int
    """The size of the sample on which a node's splits are tried."""
    most_rows: int
    """The size of the sample on which the best of them is checked."""
    n_axes: int
    """For `shallow`, whose work grows with their square: how many of the best axes it uses."""
    proof_steps: float
    """It tries every split at the root if that takes fewer steps."""


# These were chosen on the structured tables of benchmarks/optimal.py.
EFFORTS = {
    "fast": Effort((4, 1, 1), 2, 1, 1_200, 30_000, 24, 0),
    "thorough": Effort((7, 8, 12), 8, 2, 4_000, 100_000, 48, 2e8),
}


@dataclass
class _ReachedNode:
    """A node whose rows are settled. If it has children, only the root of its plan counts."""

    rows: BinnedRows | None
    plan: Plan
    n_leaves: int
    depth: int
    """The levels that it may have."""
    key: int
    children: list["_ReachedNode"] = field(default_factory=list)


class LocalSearch:
    """Searches for trees on some rows. `n_leaves`, where it is given, lowers the budget."""

    def __init__(self, rows: BinnedRows, settings: SearchSettings) -> None:
        self.rows, self.settings, self.effort = rows, settings, EFFORTS[settings.search]
        self.smoothing = _CAUTIOUS_SMOOTHING if settings.is_cautious else _SMOOTHING
        self.last_smoothing = _CAUTIOUS_SMOOTHING if settings.is_cautious else _TIE_BREAK
        self._own = threading.local()

    def steps(self, smoothing: float, depth: int = 0) -> Steps:
        """This thread's, set up until the next call."""
        settings = self.settings
        if not hasattr(self._own, "steps"):
            most_leaves = _overgrown(settings.max_leaves, settings.max_depth)
            self._own.steps = Steps(self.rows, most_leaves, settings.least_rows)
        steps: Steps = self._own.steps
        steps.tree.smoothing, steps.tree.max_depth = smoothing, depth or settings.max_depth
        return steps

    def search(self, n_leaves: int = 0) -> Plan:
        """A good plan for the smooth loss. On a large table it has seen only a sample."""
        settings, n_leaves = self.settings, n_leaves or self.settings.max_leaves
        rows = self.rows.sample(self._most_rows(n_leaves), settings.seed)
        n_grown = _overgrown(n_leaves, settings.max_depth)
        plan = self.steps(self.smoothing).grown(rows, ONE_LEAF, n_grown, n_leaves).plan
        for turn in range(self.effort.n_rounds):
            key = random_bits(settings.seed, SAMPLE, turn)
            plan = self._from_the_top(_ReachedNode(rows, plan, n_leaves, settings.max_depth, key))
            if settings.is_late():
                break
            # Growing and pruning again moves leaves to the subtrees that need them most.
            steps = self.steps(self.smoothing)
            found = steps.refitted(rows, plan, n_leaves, 1, 1)
            regrown = steps.grown(rows, found.plan, n_grown, n_grown).plan
            plan = best_of(found, steps.refitted(rows, regrown, n_leaves, 1, 1)).plan
        return plan

    def polished(self, plan: Plan) -> Scored:
        """Lower the last loss, and use any leaves that are spare. The loss is that of all rows."""
        settings, steps = self.settings, self.steps(self.last_smoothing)
        n_leaves, size = settings.max_leaves, _POLISHING * self._most_rows(settings.max_leaves)
        rows = self.rows.sample(size, settings.seed)
        found = steps.refitted(rows, plan, n_leaves, 0 if settings.is_late() else 2, 2)
        if rows is not self.rows:
            found = self.pruned(found.plan)
        if count_leaves(found.plan) < n_leaves:
            found = steps.grown(self.rows, found.plan, n_leaves, n_leaves)
        return found

    def pruned(self, plan: Plan, n_leaves: int = 0) -> Scored:
        """By the last loss."""
        steps = self.steps(self.last_smoothing)
        return steps.pruned(self.rows, plan, n_leaves or self.settings.max_leaves)

    def true_loss(self, plan: Plan) -> float:
        return self.steps(0.0).pruned(self.rows, plan, self.settings.max_leaves).loss

    def _most_rows(self, n_leaves: int) -> int:
        return max(self.effort.most_rows, 3 * _ROWS_PER_LEAF * n_leaves)

    def _from_the_top(self, root: _ReachedNode) -> Plan:
        """Improve the root, then each child given the root, and so on."""
        level, done = [root], []
        while level:
            done += level
            n_cells = sum(each.rows.n_rows * each.rows.n_axes for each in level if each.rows)
            run_in_threads(
                self._settle, level, min(self.settings.n_threads, n_cells // _CELLS_PER_THREAD)
            )
            level = [child for each in level for child in each.children]
        for each in reversed(done):
            if each.children:
                each.plan = joined(parts_of(each.plan)[0], *(one.plan for one in each.children))
        return root.plan

    def _settle(self, node: _ReachedNode) -> None:
        """Choose a node's split, and hand its rows down to the children that are worth a search."""
        rows, node.rows = node.rows, None
        if rows is None or self.settings.is_late():
            return
        node.plan = self._best_plan(rows, node)
        if len(node.plan) == 1:
            return
        (axis, cut, flip), *plans = parts_of(node.plan)
        sides, depth = sides_of(rows.column(axis), cut, flip), node.depth - 1
        for side, plan in enumerate(plans):
            n_leaves = 2**depth if node.n_leaves == 2**node.depth else count_leaves(plan)
            own = rows.take(np.flatnonzero(sides == side)) if n_leaves > 2 else None
            key = random_bits(node.key, CHILD, side)
            node.children.append(_ReachedNode(own, plan, n_leaves, depth, key))

    def _best_plan(self, rows: BinnedRows, node: _ReachedNode) -> Plan:
        """The node's plan, or a better one that starts with another split."""
        effort, n_leaves, steps = self.effort, node.n_leaves, self.steps(self.smoothing, node.depth)
        sample = rows.sample(max(effort.node_rows, _ROWS_PER_LEAF * n_leaves), node.key)
        n_grown, finished = _overgrown(n_leaves, node.depth), []
        for split in steps.candidates(sample, node.plan, effort.candidates, node.key)[1:]:
            if self.settings.is_late():
                break
            stump = joined(split, ONE_LEAF, ONE_LEAF)
            finished.append(steps.grown(sample, stump, n_grown, n_leaves))
        finished.sort(key=lambda each: np.float32(each.loss))
        plans = [node.plan] * (sample is rows) + [
            each.plan for each in finished[: effort.n_refitted]
        ]
        if not plans:
            return node.plan
        best = best_of(
            *(steps.refitted(sample, plan, n_leaves, 2, int(sample is rows)) for plan in plans)
        )
        if sample is rows:
            return best.plan
        return best_of(
            *(steps.pruned(rows, plan, n_leaves) for plan in (node.plan, best.plan))
        ).plan


def _overgrown(n_leaves: int, depth: int) -> int:
    """Trees grow too large and are pruned, which sees past a weak split."""
    return int(max(min(ceil(n_leaves * _OVERGROWTH), 2**depth), 2))
