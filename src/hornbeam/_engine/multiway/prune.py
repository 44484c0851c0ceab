"""C4.5's error-based pruning, with subtree raising.

The walk tallies each node on its way down and judges it on its way up. To judge raising, a *trial*
sends the node's rows through its heaviest child, on the same stack and without changing the draft.
"""

import math
from statistics import NormalDist

from hornbeam._engine.jit import Record, entry, inline, kernel, record
from hornbeam._engine.jit.lanes import maximum, minimum
from hornbeam._engine.multiway.draft import NONE, Draft, Node
from hornbeam._engine.multiway.sample import SLACK, Sample
from hornbeam._engine.multiway.walk import (
    DONE,
    ENTERED,
    FULL,
    OPEN,
    PAUSED,
    WAITING,
    WORK_BETWEEN_PAUSES,
    Visit,
    Walk,
    new_walk,
)

_TRIED = OPEN + 1
_PREFER_SIMPLER = 0.1 + SLACK
_NEVER = float("inf")


@record
class Estimator(Record):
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
        spread = self.quantile * math.sqrt(corrected * (1 - corrected / weight) + square / 4)
        return weight * (corrected + square / 2 + spread) / (weight + square)


@record
class Pruner(Record):
    walk: Walk
    estimator: Estimator
    raises: bool
    trial_floor: int
    """Visits from this height of the stack upward belong to a trial. `NONE` outside one."""
    trial_cost: float = 0.0
    trial_adds: bool = False
    """Whether the trial only adds the other children's rows to the tallies that the leaves have."""
    heaviest: int = 0

    @kernel
    def open(self, visit: Visit) -> None:
        walk, node = self.walk, self.walk.draft.nodes[visit.node]
        walk.tally.count(walk.sample, visit.start, visit.stop)
        walk.draft.keep_tally(node, walk.tally)
        visit.stage = OPEN
        if node.child != NONE:
            walk.branch_out(visit, node)

    @kernel
    def start_trial(self, visit: Visit) -> None:
        walk, nodes = self.walk, self.walk.draft.nodes
        node = nodes[visit.node]
        visit.stage, self.trial_cost = _TRIED, _NEVER
        if node.child == NONE:
            return
        node.meets_blanks = walk.sample.has_blanks[node.column]
        child = self.heaviest = node.child
        while child != NONE:
            node.meets_blanks |= nodes[child].meets_blanks
            if nodes[child].weight >= nodes[self.heaviest].weight - SLACK:
                self.heaviest = child
            child = nodes[child].sibling
        heaviest = nodes[self.heaviest]
        if not self.raises or heaviest.child == NONE:
            return
        # Where no row is shared out, the heaviest child's own rows would end where they are now.
        # Sending only the others keeps a deep tree from costing the square of its depth per row.
        self.trial_adds = not (walk.sample.has_blanks[node.column] or heaviest.meets_blanks)
        self.trial_cost, stop = 0.0, visit.stop
        if self.trial_adds:
            self.trial_cost, stop = heaviest.cost, visit.stop - heaviest.rows
            walk.move_to_end(heaviest.start, heaviest.rows, visit.stop)
        self.trial_floor = walk.n_visits
        walk.push(self.heaviest, visit.start, stop, visit.depth)

    @kernel
    def open_in_trial(self, visit: Visit) -> None:
        walk, draft, tally = self.walk, self.walk.draft, self.walk.tally
        visit.stage = OPEN
        if visit.node != NONE and draft.nodes[visit.node].child != NONE:
            walk.divide(visit, draft.nodes[visit.node])
            return
        tally.count(walk.sample, visit.start, visit.stop)
        if self.trial_adds and visit.node != NONE:
            leaf = draft.nodes[visit.node]
            for i in range(leaf.first_count, leaf.first_count + leaf.n_counts):
                tally.add(draft.count_labels[i], draft.count_weights[i])
            self.trial_cost -= leaf.cost
        self.trial_cost += self.estimator.errors(tally.weight(), tally.errors())

    @kernel
    def judge(self, visit: Visit) -> None:
        """Keep the subtree, make it a leaf, or raise its heaviest child and prune that again."""
        draft = self.walk.draft
        node = draft.nodes[visit.node]
        as_leaf = self.estimator.errors(node.weight, node.errors)
        node.cost = as_leaf if node.child == NONE else draft.cost_below(node)
        if as_leaf <= minimum(node.cost, self.trial_cost) + _PREFER_SIMPLER:
            draft.make_leaf(node)
            node.cost, node.meets_blanks = as_leaf, False
        elif self.trial_cost <= node.cost + _PREFER_SIMPLER:
            _take_split(node, draft.nodes[self.heaviest])
            draft.n_counts, visit.stage = node.first_count, ENTERED
            return
        self.walk.leave(visit)


@inline
def _take_split(node: Node, source: Node) -> None:
    node.child, node.column = source.child, source.column
    node.cut, node.threshold = source.cut, source.threshold


@entry
def _advance(pruner: Pruner) -> int:
    walk, work = pruner.walk, 0
    while walk.n_visits > 0:
        if work > WORK_BETWEEN_PAUSES:
            return PAUSED
        if not walk.has_room():
            return FULL
        if walk.n_visits == pruner.trial_floor:
            pruner.trial_floor = NONE
        visit = walk.visits[walk.n_visits - 1]
        if visit.stage == WAITING:
            work += visit.stop - visit.start + 20
            walk.enter(visit)
        if pruner.trial_floor != NONE:
            if visit.stage == ENTERED:
                pruner.open_in_trial(visit)
            else:
                walk.leave(visit)
        elif visit.stage == ENTERED:
            pruner.open(visit)
        elif visit.stage == OPEN:
            pruner.start_trial(visit)
        else:
            pruner.judge(visit)
    return DONE


def prune(draft: Draft, sample: Sample, confidence: float, raises: bool) -> None:
    """Prune in place. Each cut must already be where its threshold will be."""
    estimator = Estimator(
        log_confidence=math.log(confidence), quantile=-NormalDist().inv_cdf(confidence)
    )
    pruner = Pruner(
        walk=new_walk(sample, draft), estimator=estimator, raises=raises, trial_floor=NONE
    )
    rows_visited = int(draft.nodes.table["rows"][: draft.n_nodes].sum())
    advance = _advance.choose(pruner, steps=15 * rows_visited + 200 * draft.n_nodes)
    while advance(pruner) != DONE:
        pruner.walk.make_room()
