"""Grows a draft depth first, and collapses C4.5's splits that put no training error right."""

from hornbeam._engine.jit import Record, kernel, large_entry, record
from hornbeam._engine.multiway.choice import Rules
from hornbeam._engine.multiway.draft import NONE, new_draft
from hornbeam._engine.multiway.pacing import DONE, FULL, PAUSED, STEPS_PER_CELL, STRETCH, run
from hornbeam._engine.multiway.sample import Sample
from hornbeam._engine.multiway.search import (
    DenseSearch,
    Search,
    new_candidates,
    new_search,
    score_columns,
)
from hornbeam._engine.multiway.walk import OPEN, WAITING, Visit, Walk, new_walk
from hornbeam._threads import run_in_threads

_SEARCHED = OPEN + 1
_LARGE_NODE = FULL + 1
_LEAST_IMPROVEMENT = 1e-3
_WORK_FOR_THREADS = 1 << 17
_CODES_TO_SORT = 2048


@record
class Grower(Record):
    walk: Walk
    search: Search
    rules: Rules
    large_work: int
    """A node that takes this much work is left for Python to search, some columns at a time."""

    @kernel
    def open(self, visit: Visit) -> None:
        walk, node = self.walk, self.walk.draft.nodes[visit.node]
        walk.enter(visit)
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

    @kernel
    def close(self, visit: Visit) -> None:
        """A collapsed node keeps the cost of its leaves, since collapsing is from the root down."""
        draft, node = self.walk.draft, self.walk.draft.nodes[visit.node]
        if node.child == NONE:
            node.cost = node.errors
        else:
            node.cost = draft.cost_below(node)
            if self.rules.is_c45 and node.cost >= node.errors - _LEAST_IMPROVEMENT:
                draft.make_leaf(node)
                draft.n_nodes = visit.n_earlier_nodes
        self.walk.leave(visit)


@large_entry
def _advance(grower: Grower, work_allowed: int) -> int:
    walk, search, work = grower.walk, grower.search, 0
    while walk.n_visits > 0:
        if work > work_allowed:
            return PAUSED
        if not walk.has_room():
            return FULL
        visit = walk.visits[walk.n_visits - 1]
        if visit.stage == WAITING:
            visit.n_earlier_nodes = walk.draft.n_nodes
            grower.open(visit)
            work += visit.stop - visit.start
            if visit.stage == _SEARCHED:
                if search.work() >= grower.large_work:
                    return _LARGE_NODE
                search.score_columns(0, len(search.candidates), visit.depth)
                work += search.work()
        elif visit.stage == _SEARCHED:
            grower.split(visit)
        else:
            grower.close(visit)
    return DONE


def grow(sample: Sample, rules: Rules, n_threads: int) -> Walk:
    """A finished walk, whose draft is collapsed. Each cut is the greatest code that went left."""
    walk = new_walk(sample, new_draft())
    n_columns = len(sample.n_codes)
    candidates = new_candidates(n_columns)
    searches = [new_search(sample, walk.tally, candidates, rules.min_leaf_weight)]
    large_work = _large_work(searches[0], n_threads)
    grower = Grower(walk=walk, search=searches[0], rules=rules, large_work=large_work)

    def search_large_node() -> None:
        while len(searches) < min(n_threads, n_columns):
            searches.append(new_search(sample, walk.tally, candidates, rules.min_leaf_weight))
        _search_in_threads(searches, walk.visits[walk.n_visits - 1].depth)

    depth = min(len(sample.rows).bit_length(), rules.max_depth)
    helps = {FULL: walk.make_room, _LARGE_NODE: search_large_node}
    run(_advance, grower, len(sample.codes.items) * depth, helps)
    return walk


def _large_work(search: Search, n_threads: int) -> int:
    if not isinstance(search, DenseSearch):
        return 2**62  # A sparse search reads whole rows.
    if n_threads == 1:
        return STRETCH
    # A cell takes ten times as long to sort as to count, so smaller nodes pay for the handover.
    sorted_share = (search.sample.n_codes > _CODES_TO_SORT).mean()
    return int(_WORK_FOR_THREADS / (1 + 9 * sorted_share))


def _search_in_threads(searches: list[Search], depth: int) -> None:
    n_columns, n_rows = len(searches[0].candidates), searches[0].tally.n_rows
    width = max(1, min(n_columns // (2 * len(searches)), STRETCH // n_rows))
    firsts = iter(range(0, n_columns, width))
    score = score_columns.choose(searches[0], 0, 0, 0, steps=STEPS_PER_CELL * n_rows * n_columns)

    def score_unclaimed(search: Search) -> None:
        for first in firsts:
            score(search, first, min(first + width, n_columns), depth)

    run_in_threads(score_unclaimed, searches, len(searches))
