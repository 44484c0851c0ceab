"""C4.5's error-based pruning, with subtree raising.

The walk tallies each node on its way down and judges it on its way up. To judge raising, a *trial*
sends the node's rows through its heaviest child, on the same stack and without changing the draft.
That child's complete rows would end where they are already, so their tallies stand in for them.

Rows that are blank in every column that a subtree tests all reach the same leaves, in the same
shares. While the walk is in that subtree, one such row of each class carries the others' weight.
"""

import math
from statistics import NormalDist

import numpy as np

from hornbeam._jit import (
    Array,
    Bools,
    Float64s,
    Int32s,
    Int64s,
    Record,
    entry_for,
    inline,
    kernel,
    record,
)
from hornbeam._jit.simd import maximum, minimum
from hornbeam._multiway.cells import TRAINING
from hornbeam._multiway.draft import DraftNode
from hornbeam._multiway.pacing import DONE, FULL, PAUSED, run
from hornbeam._multiway.sample import SLACK
from hornbeam._multiway.walk import ENTERED, OPEN, WAITING, Visit, Walk
from hornbeam._numerics.preorder import NONE

_TRIED = OPEN + 1
_PREFER_SIMPLER = 0.1 + SLACK
_NEVER = float("inf")


@record
class ErrorBound(Record):
    """The upper confidence limit of a leaf's errors."""

    log_confidence: float
    quantile: float

    @kernel
    def errors(self, weight: float, seen: float) -> float:
        if weight <= SLACK:
            return 0.0
        if seen >= 1:
            return self._normal_limit(weight, seen)
        with_none = weight * (1 - math.exp(self.log_confidence / weight))
        with_one = self._normal_limit(weight, 1.0)
        return with_none + seen * (with_one - with_none)

    @inline
    def _normal_limit(self, weight: float, seen: float) -> float:
        corrected, square = seen + 0.5, self.quantile * self.quantile
        if corrected >= weight:
            return maximum(weight, seen)
        margin = self.quantile * math.sqrt(corrected * (1 - corrected / weight) + square / 4)
        return (corrected + square / 2 + margin) / (1 + square / weight)


@record
class Pruner(Record):
    """The state of the kernel that prunes a draft."""

    walk: Walk
    bound: ErrorBound
    raises: bool
    is_complete: Bools
    known: Int64s
    """For each row, the `bit_of` each tested column in which it has a value."""
    carrier_of: Int32s
    """By class. All `NONE` between merges."""
    carriers: Int32s
    carrier_weights: Float64s
    """For each merged row, the row that took its weight, and what that weighed before."""
    has_blanks: bool
    trial_floor: int
    """Visits from this height of the stack upward belong to a trial. `NONE` outside one."""
    trial_cost: float = 0.0
    heaviest: int = 0
    n_merged: int = 0

    @kernel
    def open(self, visit: Visit) -> None:
        walk, node = self.walk, self.walk.draft.nodes[visit.node]
        walk.tally.count(walk.sample, visit.start, visit.stop)
        walk.draft.keep_tally(node, walk.tally)
        node.rows += self.n_merged
        self._count_complete_rows(node)
        visit.stage = OPEN
        if node.child != NONE:
            self.merge_rows(visit, node)
            walk.branch_out(visit, node)

    @kernel
    def merge_rows(self, visit: Visit, node: DraftNode) -> None:
        """Shorten the run by the rows that no test from here down can tell from their carrier."""
        if not self.has_blanks:
            return
        walk, carrier_of, start, stop = self.walk, self.carrier_of, visit.start, visit.stop
        rows, labels, weights = walk.sample.rows, walk.sample.labels, walk.sample.weights
        for i in range(stop - 1, start - 1, -1):
            row = int(rows[i])
            walk.row_keys[i - start] = 0
            if self.known[row] & node.tested == 0:
                carrier = int(carrier_of[labels[row]])
                if carrier == NONE:
                    carrier_of[labels[row]] = row
                else:
                    self.carriers[row], self.carrier_weights[row] = carrier, weights[carrier]
                    weights[carrier] += weights[row]
                    walk.row_keys[i - start] = 1
        visit.stop = walk.put_last(start, stop)
        for at in range(start, visit.stop):
            carrier_of[labels[rows[at]]] = NONE
        visit.n_merged += stop - visit.stop
        self.n_merged += stop - visit.stop

    @kernel
    def leave(self, visit: Visit) -> None:
        """Undo the visit's merges, the latest first."""
        rows, weights = self.walk.sample.rows, self.walk.sample.weights
        for i in range(visit.stop, visit.stop + visit.n_merged):
            weights[self.carriers[rows[i]]] = self.carrier_weights[rows[i]]
        visit.stop += visit.n_merged
        self.n_merged -= visit.n_merged
        self.walk.leave(visit)

    @inline
    def _count_complete_rows(self, node: DraftNode) -> None:
        tally, rows = self.walk.tally, self.walk.sample.rows
        counts = self.walk.draft.complete_weights
        first, node.complete_weight = node.first_count, 0.0
        for slot in range(tally.n_slots):
            counts[first + slot] = 0.0
        for i in range(tally.n_rows):
            if self.is_complete[rows[tally.start + i]]:
                counts[first + int(tally.row_slots[i])] += tally.row_weights[i]
        for slot in range(tally.n_slots):
            node.complete_weight += counts[first + slot]

    @kernel
    def start_trial(self, visit: Visit) -> None:
        walk, nodes = self.walk, self.walk.draft.nodes
        node = nodes[visit.node]
        visit.stage, self.trial_cost = _TRIED, _NEVER
        if node.child == NONE or not self.raises:
            return
        child = self.heaviest = node.child
        while child != NONE:
            if nodes[child].weight >= nodes[self.heaviest].weight - SLACK:
                self.heaviest = child
            child = nodes[child].sibling
        heaviest = nodes[self.heaviest]
        if heaviest.child != NONE:
            stop = self._set_aside_complete_rows(visit, node, heaviest.key)
            self.trial_cost, self.trial_floor = heaviest.cost, walk.n_visits
            walk.push(self.heaviest, visit.start, stop, visit.depth)

    @inline
    def _set_aside_complete_rows(self, visit: Visit, node: DraftNode, key: int) -> int:
        """Put last the complete rows of one branch. Returns where they begin."""
        sample, row_keys, is_complete = self.walk.sample, self.walk.row_keys, self.is_complete
        start, column, cut = visit.start, node.column, node.cut
        is_nominal = sample.is_nominal[column]
        for i in range(visit.stop - start):
            row = sample.rows[start + i]
            code = sample.code(row, column)
            own_key = code if is_nominal else 1 + int(code > cut)
            row_keys[i] = int(is_complete[row] & (own_key == key))
        return self.walk.put_last(start, visit.stop)

    @kernel
    def open_in_trial(self, visit: Visit) -> None:
        walk, draft, tally = self.walk, self.walk.draft, self.walk.tally
        visit.stage = OPEN
        if visit.node != NONE and draft.nodes[visit.node].child != NONE:
            self.merge_rows(visit, draft.nodes[visit.node])
            walk.divide(visit, draft.nodes[visit.node], True)
            return
        tally.count(walk.sample, visit.start, visit.stop)
        if visit.node != NONE:
            leaf = draft.nodes[visit.node]
            for i in range(leaf.first_count, leaf.first_count + leaf.n_counts):
                tally.add(draft.count_labels[i], draft.complete_weights[i])
            self.trial_cost -= leaf.cost
        self.trial_cost += self.bound.errors(tally.weight(), tally.errors())

    @kernel
    def judge(self, visit: Visit) -> None:
        """Keep the subtree, make it a leaf, or raise its heaviest child and prune that again."""
        draft = self.walk.draft
        node = draft.nodes[visit.node]
        as_leaf = self.bound.errors(node.weight, node.errors)
        draft.sum_up(node, as_leaf)
        if as_leaf <= minimum(node.cost, self.trial_cost) + _PREFER_SIMPLER:
            node.child, node.cost, node.tested = NONE, as_leaf, 0
            draft.n_counts = node.first_count + node.n_counts
        elif self.trial_cost <= node.cost + _PREFER_SIMPLER:
            _take_split(node, draft.nodes[self.heaviest])
            draft.n_counts, visit.stage = node.first_count, ENTERED
            return
        self.leave(visit)


@inline
def _take_split(node: DraftNode, source: DraftNode) -> None:
    node.child, node.column, node.tested = source.child, source.column, source.tested
    node.cut, node.threshold = source.cut, source.threshold


@entry_for(TRAINING)
def _advance(pruner: Pruner, work_allowed: int) -> int:
    walk, work = pruner.walk, 0
    while walk.n_visits > 0:
        if work > work_allowed:
            return PAUSED
        if not walk.has_room():
            return FULL
        if walk.n_visits == pruner.trial_floor:
            pruner.trial_floor = NONE
        visit = walk.top()
        if visit.stage == WAITING:
            work += visit.stop - visit.start + 20
            walk.enter(visit)
        if pruner.trial_floor != NONE:
            if visit.stage == ENTERED:
                pruner.open_in_trial(visit)
            else:
                pruner.leave(visit)
        elif visit.stage == ENTERED:
            pruner.open(visit)
        elif visit.stage == OPEN:
            pruner.start_trial(visit)
        else:
            pruner.judge(visit)
    return DONE


def prune(walk: Walk, is_complete: Array, known: Array, confidence: float, raises: bool) -> None:
    """Prune a finished walk's draft. Each cut must already be where its threshold will be."""
    if walk.sample.is_large:
        # Growing has left each node's rows in one run, so in that order they are read in turn.
        rows = walk.sample.rows
        walk.sample = walk.sample.gathered(rows, walk.sample.given_weights.take(rows))
        is_complete, known = is_complete.take(rows), known.take(rows)
    walk.start()
    bound = ErrorBound(
        log_confidence=math.log(confidence), quantile=-NormalDist().inv_cdf(confidence)
    )
    pruner = Pruner(
        walk=walk,
        bound=bound,
        raises=raises,
        is_complete=is_complete,
        known=known,
        carrier_of=np.full(len(walk.tally.label_in), NONE, np.int32),
        carriers=np.empty(len(known), np.int32),
        carrier_weights=np.empty(len(known)),
        has_blanks=not is_complete.all(),
        trial_floor=NONE,
    )
    run(_advance, pruner, {FULL: walk.make_room})
