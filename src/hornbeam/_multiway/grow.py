"""Grows a draft depth first, and collapses C4.5's splits that correct no training error."""

from typing import NamedTuple

from hornbeam._jit import Array, Bools, Record, Records, entry, entry_for, kernel, record
from hornbeam._multiway.cells import DenseCells
from hornbeam._multiway.draft import Draft
from hornbeam._multiway.pacing import DONE, FULL, PAUSED, STRETCH, run
from hornbeam._multiway.sample import CACHED_ROWS, SLACK, TrainingSample
from hornbeam._multiway.scores import Candidate
from hornbeam._multiway.search import (
    SEARCHES,
    ColumnSearch,
    DenseSearch,
    new_candidates,
    new_search,
    score_columns,
)
from hornbeam._multiway.walk import OPEN, WAITING, Visit, Walk, new_walk
from hornbeam._numerics.preorder import NONE
from hornbeam._numerics.tolerance import TOLERANCE
from hornbeam._threads import run_in_threads

_SEARCHED = OPEN + 1
_LARGE_NODE, _SUBTREE = FULL + 1, FULL + 2
_FEWEST_ROWS_APART = 2048  # Fewer do not repay the setting up of another grower.
_MOST_CELLS_ASIDE = 1 << 25
_LEAST_IMPROVEMENT = 1e-3
_WORK_FOR_THREADS = 1 << 17
_CODES_TO_SORT = 2048
_BELOW_AVERAGE = 1e-3
_MANY_VALUES = 0.3
_UNREACHABLE = float("inf")


@record
class SplitRules(Record):
    """Whether a node may split, and which column's candidate becomes the split."""

    is_c45: bool
    min_leaf_weight: float
    max_depth: int
    is_averaged: Bools
    """The columns whose gains make up C4.5's average."""

    @kernel
    def may_split(self, weight: float, errors: float, depth: int) -> bool:
        is_mixed = errors > (SLACK if self.is_c45 else 0.0)
        return is_mixed & (weight >= 2 * self.min_leaf_weight - SLACK) & (depth < self.max_depth)

    @kernel
    def least_gain(self, candidates: Records[Candidate]) -> float:
        """The gain that a valid candidate needs, to compete."""
        if not self.is_c45:
            return SLACK
        total, count = 0.0, 0
        for column in range(len(candidates)):
            if candidates[column].is_valid and self.is_averaged[column]:
                total += candidates[column].gain
                count += 1
        return total / count - _BELOW_AVERAGE if count else _UNREACHABLE

    @kernel
    def choose(self, candidates: Records[Candidate]) -> int:
        """C4.5 takes the greatest gain ratio and ID3 the greatest gain; the first among equals."""
        least_gain, margin = self.least_gain(candidates), SLACK if self.is_c45 else TOLERANCE
        best, chosen = 0.0, NONE
        for column in range(len(candidates)):
            candidate = candidates[column]
            if candidate.is_valid and candidate.gain >= least_gain and candidate.split_info > 0:
                merit = candidate.gain / candidate.split_info if self.is_c45 else candidate.gain
                if merit > best + margin:
                    best, chosen = merit, column
        return chosen


def new_rules(
    sample: TrainingSample, is_c45: bool, min_leaf_weight: float, max_depth: int | None
) -> SplitRules:
    # A column with a value for nearly every row has a great gain, which would shut out the others.
    many = _MANY_VALUES * sample.given_weights.sum() - SLACK
    has_many_values = sample.is_nominal & (sample.n_codes - 1 >= many)
    n_rows = len(sample.rows)
    return SplitRules(
        is_c45=is_c45,
        min_leaf_weight=min_leaf_weight,
        max_depth=n_rows if max_depth is None else min(int(max_depth), n_rows),
        is_averaged=~has_many_values | has_many_values.all(),
    )


@record
class MultiwayGrower(Record):
    """The state of the kernel that grows a draft."""

    walk: Walk
    search: ColumnSearch
    rules: SplitRules
    large_work: int
    """A node that takes this much work is left for Python to search, some columns at a time."""
    fewest_rows_apart: int
    most_rows_apart: int

    @kernel
    def goes_apart(self, visit: Visit) -> bool:
        """Whether Python is to grow the node apart. Towards the most, fractions of rows add up."""
        sample, size = self.walk.sample, 0.0
        if visit.stop - visit.start < self.fewest_rows_apart or not self.most_rows_apart:
            return False
        for i in range(visit.start, visit.stop):
            size += sample.weights[sample.rows[i]] / sample.given_weights[sample.rows[i]]
            if size > self.most_rows_apart:
                return False
        return True

    @kernel
    def open(self, visit: Visit) -> None:
        walk, node = self.walk, self.walk.draft.nodes[visit.node]
        walk.tally.count(walk.sample, visit.start, visit.stop)
        walk.draft.keep_tally(node, walk.tally)
        may_split = self.rules.may_split(node.weight, node.errors, visit.depth)
        visit.stage = _SEARCHED if may_split else OPEN

    @kernel
    def split(self, visit: Visit) -> None:
        visit.stage = OPEN
        column = self.rules.choose(self.search.candidates)
        if column != NONE:
            node, candidate = self.walk.draft.nodes[visit.node], self.search.candidates[column]
            node.column, node.cut, node.above_cut = column, candidate.cut, candidate.above_cut
            self.walk.branch_out(visit, node)


@entry_for(SEARCHES)
def _advance(grower: MultiwayGrower, work_allowed: int) -> int:
    walk, search, work = grower.walk, grower.search, 0
    while walk.n_visits > 0:
        if work > work_allowed:
            return PAUSED
        if not walk.has_room():
            return FULL
        visit = walk.top()
        if visit.stage == WAITING:
            walk.enter(visit)
            grower.open(visit)
            work += visit.stop - visit.start
            if visit.stage == _SEARCHED:
                if grower.goes_apart(visit):
                    return _SUBTREE
                if search.work() >= grower.large_work:
                    return _LARGE_NODE
                search.score_columns(0, len(search.candidates), visit.depth)
                work += search.work()
        elif visit.stage == _SEARCHED:
            grower.split(visit)
        else:
            walk.leave(visit)
    return DONE


@entry
def _collapse(draft: Draft) -> None:
    """A collapsed node keeps the cost of its leaves, since collapsing is from the root down."""
    for index in range(draft.n_nodes - 1, -1, -1):  # Children follow their parents.
        node = draft.nodes[index]
        draft.sum_up(node, node.errors)
        if node.cost >= node.errors - _LEAST_IMPROVEMENT:
            node.child, node.tested = NONE, 0


class _Subtree(NamedTuple):
    """A node that is set aside, with its rows, to be grown by one thread."""

    leaf: int
    depth: int
    rows: Array
    weights: Array


def grow(sample: TrainingSample, rules: SplitRules, n_threads: int) -> Walk:
    """A finished walk, whose draft is collapsed. Each cut is the greatest code that went left."""
    walk = _Growth(sample, rules, n_threads).run(0, isinstance(sample.codes, DenseCells))
    if rules.is_c45:
        _collapse(walk.draft)
    return walk


class _Growth:
    """Drives the grower. Threads share a large node's columns, and take whole small subtrees.

    Which subtrees are grown apart does not depend on the threads, so neither does any sum.
    """

    def __init__(self, sample: TrainingSample, rules: SplitRules, n_threads: int) -> None:
        self.sample, self.rules, self.n_threads = sample, rules, n_threads
        self.walk, self.candidates = new_walk(sample), new_candidates(len(sample.n_codes))
        self.searches, self.subtrees = [self._new_search()], list[_Subtree]()

    def run(self, depth: int, sets_aside: bool) -> Walk:
        walk, n_rows = self.walk, len(self.sample.rows)
        grower = MultiwayGrower(
            walk=walk,
            search=self.searches[0],
            rules=self.rules,
            large_work=_large_work(self.searches[0], self.n_threads),
            fewest_rows_apart=_FEWEST_ROWS_APART,
            most_rows_apart=min(n_rows // 8, CACHED_ROWS) if sets_aside else 0,
        )
        handlers = {FULL: walk.make_room, _LARGE_NODE: self._search, _SUBTREE: self._set_aside}
        walk.start(depth)
        run(_advance, grower, handlers)
        self._finish_subtrees()
        return walk

    def _new_search(self) -> ColumnSearch:
        return new_search(self.sample, self.walk.tally, self.candidates, self.rules.min_leaf_weight)

    def _search(self) -> None:
        while len(self.searches) < min(self.n_threads, len(self.candidates)):
            self.searches.append(self._new_search())
        _search_in_threads(self.searches, self.walk.top().depth)

    def _set_aside(self) -> None:
        visit = self.walk.top()
        visit.stage, rows = OPEN, self.sample.rows[visit.start : visit.stop].copy()
        self.subtrees.append(_Subtree(visit.node, visit.depth, rows, self.sample.weights[rows]))
        # Rows with blanks are in several subtrees, which must not pile up.
        most_rows = max(len(self.sample.rows), _MOST_CELLS_ASIDE // len(self.candidates))
        if sum(len(subtree.rows) for subtree in self.subtrees) > most_rows:
            self._finish_subtrees()

    def _finish_subtrees(self) -> None:
        def grow_apart(subtree: _Subtree) -> Draft:
            sample = self.sample.gathered(subtree.rows, subtree.weights)
            return _Growth(sample, self.rules, n_threads=1).run(subtree.depth, False).draft

        drafts = run_in_threads(grow_apart, self.subtrees, self.n_threads)
        for subtree, draft in zip(self.subtrees, drafts, strict=True):
            self.walk.draft.graft(subtree.leaf, draft)
        self.subtrees = []


def _large_work(search: ColumnSearch, n_threads: int) -> int:
    if not isinstance(search, DenseSearch):
        return 2**62  # A sparse search reads whole rows.
    if n_threads == 1:
        return STRETCH
    # A cell takes ten times as long to sort as to count, so smaller nodes pay for the handover.
    sorted_share = (search.sample.n_codes > _CODES_TO_SORT).mean()
    return int(_WORK_FOR_THREADS / (1 + 9 * sorted_share))


def _search_in_threads(searches: list[ColumnSearch], depth: int) -> None:
    n_columns, n_rows = len(searches[0].candidates), searches[0].tally.n_rows
    width = max(1, min(n_columns // (2 * len(searches)), STRETCH // n_rows))
    firsts = iter(range(0, n_columns, width))

    def score_unclaimed(search: ColumnSearch) -> None:
        for first in firsts:
            score_columns(search, first, min(first + width, n_columns), depth)

    run_in_threads(score_unclaimed, searches, len(searches))
