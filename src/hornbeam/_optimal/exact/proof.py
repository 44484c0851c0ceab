"""Finds the best tree of a depth, or shows that the one at hand is the best."""

import threading
from collections.abc import Callable, Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._jit.simd import LANES
from hornbeam._optimal.exact.chains import Chain, sorted_lists
from hornbeam._optimal.exact.intervals import (
    CHAIN,
    MIDDLE,
    NO_TREE,
    ONE_LEAF_TREE,
    Intervals,
    give_probes,
    new_intervals,
    open_intervals,
    take_probes,
)
from hornbeam._optimal.exact.lists import ROW_BITS, SortedLists
from hornbeam._optimal.exact.stumps import Stumps, new_stumps, search_two_levels
from hornbeam._optimal.local.rows import BinnedRows
from hornbeam._optimal.plans import ONE_LEAF, Plan, joined
from hornbeam._progress import long_work
from hornbeam._threads import raise_if_cancelled, run_in_threads

_TOLERANCE = 2.0**-40  # Of the loss of one leaf.
_STEPS_PER_CALL = 20_000_000  # A step is one row on one chain, and takes about a nanosecond.
_STEPS_PER_NODE = 30_000
_USUAL_PROBES = 25
_USUAL_CHILD = 0.6  # Of its parent's rows. Over half, since most of the work is in large children.
_CELLS_FOR_THREADS = 10_000
_PROGRESS_STEPS = 1000

_STUMP = "stump"
Sketch = Any
"""A tree: None for a leaf, `_STUMP` for the best stump, or (chain, rows on the left, two trees)."""


class ProofResult(NamedTuple):
    """What a proof found, in the loss of its `Targets`."""

    plan: Plan | None
    """None if no tree was found that beats the one at hand."""
    lower_bound: float
    is_proven: bool


class _Solved(NamedTuple):
    """By most leaves: the lesser of the least loss and its cutoff, and the trees that beat that."""

    losses: NDArray[np.float64]
    trees: dict[int, Sketch]


class _OutOfTimeError(Exception):
    """Unwinds the search."""


class Proof:
    """The search on some rows. The result does not depend on `n_threads`.

    If there are any `root_chains`, the root is split on those and not on `chains`.
    """

    def __init__(
        self,
        rows: BinnedRows,
        chains: list[Chain],
        n_threads: int,
        is_late: Callable[[], bool],
        root_chains: Sequence[Chain] = (),
    ) -> None:
        self.targets, self.chains, self.is_late = rows.targets, [*chains, *root_chains], is_late
        self.lists, self.n_chains = sorted_lists(rows, self.chains), len(chains)
        self.n_threads = n_threads if len(self.lists.words) >= _CELLS_FOR_THREADS else 1
        self.tolerance, self._own = 0.0, threading.local()

    def expected_steps(self, depth: int) -> float:
        """Only the order of magnitude."""
        codes = self.lists.words.reshape(-1, self.lists.n_rows) >> ROW_BITS
        n_cuts = np.minimum(np.count_nonzero(np.diff(codes), axis=1), _USUAL_PROBES)

        def n_probes(n_rows: float) -> float:
            return float(np.minimum(n_cuts, n_rows / 4).sum())

        n_nodes, n_rows = 1.0, float(self.lists.n_rows)
        for _ in range(depth - 2):
            n_nodes, n_rows = n_nodes * max(2 * n_probes(n_rows), 1), n_rows * _USUAL_CHILD
        return n_nodes * (_STEPS_PER_NODE + n_probes(n_rows) / LANES * n_rows * len(n_cuts))

    def run(self, max_leaves: int, depth: int, least_rows: int, known_loss: float) -> ProofResult:
        """`max_leaves` must be possible at the depth, and the depth with so many leaves."""
        if not self.n_chains or max_leaves < 2:
            return ProofResult(None, known_loss, True)
        self.tolerance = _TOLERANCE * self._stumps().best_stump(self.lists, 1)[0]
        cutoffs = np.append(np.full(max_leaves, -inf), known_loss)
        if max_leaves == 2:
            losses, trees = self._solve(self.lists, 1, cutoffs, least_rows)
            return ProofResult(
                self._plan(self.lists, trees[2], least_rows) if trees else None, losses[2], True
            )
        top, trees, is_proven = self._intervals(self.lists, depth, cutoffs), {}, True
        top.first_chain = self.n_chains % len(self.chains)
        with long_work("Searching", _PROGRESS_STEPS) as advance:
            shown = 0

            def show() -> None:
                nonlocal shown
                done = int(top.share_closed() * _PROGRESS_STEPS)
                advance(done - shown)
                shown = done

            try:
                self._search(top, depth, least_rows, trees, show)
            except _OutOfTimeError:
                is_proven = False
        plan = self._plan(self.lists, trees[max_leaves], least_rows) if trees else None
        bound = float(top.upper[-1]) if is_proven else top.least_possible() - depth * self.tolerance
        return ProofResult(plan, max(bound, 0.0), is_proven)

    def _stumps(self) -> Stumps:
        if not hasattr(self._own, "stumps"):
            self._own.stumps = new_stumps(self.targets, self.lists)
        stumps: Stumps = self._own.stumps
        return stumps

    def _intervals(self, lists: SortedLists, depth: int, cutoffs: NDArray[Any]) -> Intervals:
        """A thread is at work on at most one node of each depth."""
        kept: dict[int, Intervals] = vars(self._own).setdefault("intervals", {})
        if depth not in kept:
            kept[depth] = new_intervals(lists, len(cutoffs) - 1, depth, self.tolerance)
        kept[depth].lists, kept[depth].upper[:] = lists, cutoffs
        return kept[depth]

    def _divided(self, lists: SortedLists, chain: int, n_left: int) -> list[SortedLists]:
        return lists.divided(chain, n_left, self.n_chains, self._stumps().sides)

    def _check_time(self) -> None:
        raise_if_cancelled()
        if self.is_late():
            raise _OutOfTimeError

    def _solve(
        self, lists: SortedLists, depth: int, cutoffs: NDArray[Any], least_rows: int
    ) -> _Solved:
        trees: dict[int, Sketch] = {}
        if depth == 1:
            losses = np.array([inf, *self._stumps().best_stump(lists, least_rows)[:2]])
            wins = np.flatnonzero(losses < cutoffs - self.tolerance).tolist()
            return _Solved(np.minimum(losses, cutoffs), {size: _sketch(size) for size in wins})
        intervals = self._intervals(lists, depth, cutoffs)
        self._search(intervals, depth, least_rows, trees)
        return _Solved(intervals.upper.copy(), trees)

    def _search(
        self,
        intervals: Intervals,
        depth: int,
        least_rows: int,
        trees: dict[int, Sketch],
        show: Callable[[], None] | None = None,
    ) -> None:
        """Close all intervals, keeping the best `trees` up to date. Only the root has `show`."""
        stumps, lists = self._stumps(), intervals.lists
        if depth == 2:
            stumps.lists, is_new = lists, True
            n_batches = 1 + _STEPS_PER_CALL // len(lists.words)
            while True:
                n_open = search_two_levels(stumps, intervals, least_rows, n_batches, is_new)
                trees |= _winners(intervals, lambda _, side, size: _sketch(size))
                if not n_open:
                    return
                self._check_time()
                intervals.make_room()
                is_new = False
                if show:
                    show()
        open_intervals(intervals, stumps.best_stump(lists, 1)[0], least_rows)
        children: dict[tuple[int, int], list[_Solved]] = {}

        def probe(number: int) -> None:
            slot = intervals.probes.item(number)
            cut = intervals.span(slot, CHAIN), intervals.span(slot, MIDDLE)
            children[cut] = self._probe(intervals, number, cut, depth, least_rows)

        while True:
            trees |= _winners(intervals, lambda cut, side, size: children[cut][side].trees[size])
            children.clear()
            intervals.make_room()
            if not (n_probes := take_probes(intervals)):
                return
            run_in_threads(probe, range(n_probes), self.n_threads if show else 1)
            give_probes(intervals)
            if show:
                show()

    def _probe(
        self, intervals: Intervals, number: int, cut: tuple[int, int], depth: int, least_rows: int
    ) -> list[_Solved]:
        """Solve both children of one cut, and write its `lower` and `reached`."""
        self._check_time()
        cutoffs, lower, reached = (
            pairs.reshape(LANES, 2, -1)[number]
            for pairs in (intervals.cutoffs, intervals.lower, intervals.reached)
        )
        halves = list(zip(self._divided(intervals.lists, *cut), cutoffs, strict=True))
        solved = [self._solve(lists, depth - 1, own, 1) for lists, own in halves]
        lower[:], reached[:] = [each.losses for each in solved], inf
        if least_rows > 1:
            if not all(each.trees for each in solved) or not intervals.could_win(
                intervals.lower, number
            ):
                return solved
            solved = [self._solve(lists, depth - 1, own, least_rows) for lists, own in halves]
        for side, (losses, trees) in enumerate(solved):
            for size in trees:
                reached[side, size] = losses[size]
        return solved

    def _plan(self, lists: SortedLists, tree: Sketch, least_rows: int) -> Plan:
        if tree is _STUMP:
            _, _, chain, n_left = self._stumps().best_stump(lists, least_rows)
            tree = None if chain < 0 else (chain, n_left, None, None)
        if tree is None:
            return ONE_LEAF
        chain, n_left, *children = tree
        halves = self._divided(lists, chain, n_left)
        left, right = (self._plan(*pair, least_rows) for pair in zip(halves, children, strict=True))
        return joined(self.chains[chain].split(lists.code(chain, n_left - 1)), left, right)


def _sketch(n_leaves: int) -> Sketch:
    return _STUMP if n_leaves == 2 else None


def _winners(
    intervals: Intervals, child: Callable[[tuple[int, int], int, int], Sketch]
) -> dict[int, Sketch]:
    """The trees that have won since the last call. `child` takes a cut, a side and a size."""
    trees: dict[int, Sketch] = {}
    for size, (chain, n_left, share) in enumerate(intervals.winners.reshape(-1, 3).tolist()):
        if chain == ONE_LEAF_TREE:
            trees[size] = None
        elif chain != NO_TREE:
            cut = chain, n_left
            trees[size] = *cut, child(cut, 0, share), child(cut, 1, size - share)
    intervals.winners[::3] = NO_TREE
    return trees
