"""A group's candidate cuts, in order, with one set of lanes for each step along the columns."""

from math import inf

from hornbeam._engine.criteria.sums import Summed
from hornbeam._engine.jit import Array, Record, kernel, record
from hornbeam._engine.jit.lanes import LANES, load, maximum, spread, store, where
from hornbeam._engine.search.contest import Contest
from hornbeam._engine.search.slots import BLANKS_LEFT, Slots

NO_CUT = -1


@record
class Steps(Record):
    contest: Contest
    criterion: Summed
    slots: Slots
    cuts: Array
    """The greatest code that goes left, or `NO_CUT` where the step is not a candidate."""
    left_weight: Array
    terms: Array

    @kernel
    def offer(self, group: int, count: int) -> None:
        """Turn the terms of `count` steps into gains, and enter the best in the contest."""
        contest, criterion, slots = self.contest, self.criterion, self.slots
        cuts, weights, gains, tops = self.cuts, self.left_weight, self.terms, spread(-inf)
        for step in range(count):
            left_weight = load(weights, step * LANES)
            allowed = (load(cuts, step * LANES) != NO_CUT) & contest.allows_weight(left_weight)
            gain = where(allowed, criterion.combine(load(gains, step * LANES), left_weight), -inf)
            store(gains, step * LANES, gain)
            tops = maximum(gain, tops)
        first_lane, n_lanes = slots.leading_lane(contest, group, tops)
        for lane in range(first_lane, first_lane + n_lanes):
            at = lane
            while gains[at] < contest.floor:
                at += LANES
            blanks_left = slots.kind[group + lane] == BLANKS_LEFT
            contest.offer(gains[at], int(slots.column[group + lane]), float(cuts[at]), blanks_left)
