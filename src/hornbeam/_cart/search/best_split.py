"""Decides which of a node's candidate splits are allowed, and which of them wins."""

from math import inf

import numpy as np

from hornbeam._cart.criteria.base import Criterion
from hornbeam._jit import Array, Float64s, Int8s, Record, inline, kernel, record
from hornbeam._jit.simd import Lanes, maximum, minimum, where
from hornbeam._numerics.hashing import TIE, random_bits
from hornbeam._numerics.tolerance import ROUNDING, TOLERANCE

NO_COLUMN, LAST_IN_ORDER = -1, 1 << 62
_TIE_BREAK_ROWS = 16  # A smaller node cannot grow deep, so it is not worth a second search.
_NO_GAIN = -1e300  # Above -inf, which marks a candidate that is not allowed.

Sides = tuple[Lanes, Lanes]
"""What the left and the right side of a split predict."""


@inline
def _by_direction(is_falling: Lanes, sides: Sides) -> Sides:
    left, right = sides
    return where(is_falling, right, left), where(is_falling, left, right)


@record
class BestSplit(Record):
    """The leading split of a node, and the limits that a candidate must keep.

    The winner is the first in order among the candidates whose gain is at least `tie_threshold`.
    Candidates are ordered by the hash of the node's key and the column, then by cut, then with
    blanks on the right first. The order in which they are offered makes no difference.

    If no candidate gains anything, that order would peel off one row at each level. So a second
    search follows, on the criterion's `tie_gain`.
    """

    criterion: Criterion
    directions: Int8s
    """Each column's monotonic constraint, or empty when there is none."""
    shared_top: Float64s
    """While several threads search the node, the best gain that they have made known."""
    min_rows: int
    min_weight: float = 0.0
    key: int = 0
    lower: float = 0.0
    upper: float = 0.0
    """The range in which monotonic constraints keep this node's predictions."""
    side_weight: float = 0.0
    """The least fixed-point weight of a side. It covers `min_rows` unless `counts_rows`."""
    counts_rows: bool = False
    is_limited: bool = False
    """Whether a side needs more than one row."""
    top: float = 0.0
    tie_threshold: float = 0.0
    is_unsure: bool = False
    """Whether `tie_threshold` passed the leader but maybe not a candidate that it had beaten."""
    gain: float = 0.0
    order: int = 0
    column: int = 0
    cut: float = 0.0
    blanks_left: bool = False
    breaks_tie: bool = False
    """Whether this is the second search."""
    is_discounted: bool = False
    trust: float = 0.0
    handicap: float = 0.0
    cut_offset: float = 0.0

    @inline
    def open(self, key: int, lower: float, upper: float) -> None:
        criterion = self.criterion
        self.key, self.lower, self.upper = key, lower, upper
        self.counts_rows = self.min_rows > 1 and len(criterion.row_weight) > 0
        self.side_weight = maximum(
            self.min_weight * criterion.weight_scale * (1 - TOLERANCE),
            1.0 if self.counts_rows else float(self.min_rows),
        )
        self.is_limited = (self.min_rows > 1) | (self.min_weight > 0)
        self.top = self.tie_threshold = _NO_GAIN
        self.breaks_tie = False
        self.restart()

    @inline
    def is_tied_at_zero(self) -> bool:
        is_large = self.criterion.size >= _TIE_BREAK_ROWS
        return (self.column != NO_COLUMN) & (self.tie_threshold <= 0) & is_large

    @inline
    def open_tie_break(self) -> None:
        self.top = self.tie_threshold = _NO_GAIN
        self.breaks_tie, self.criterion.steepness = True, inf
        self.restart()

    @inline
    def discount(self, trust: float, handicap: float, cut_offset: float) -> None:
        """Mark down the gains that follow, of candidates that were picked by seeing the targets."""
        self.is_discounted = True
        self.trust, self.handicap, self.cut_offset = trust, handicap, cut_offset

    @inline
    def end_discount(self) -> None:
        self.is_discounted = False

    @inline
    def discounted(self, gains: Lanes) -> Lanes:
        """-inf for a gain that does not make up for its handicap."""
        gains = gains * self.trust - self.handicap
        return where(gains > where(self.handicap > 0, 0.0, -inf), gains, -inf)

    @inline
    def restart(self) -> None:
        """Forget the leader and keep `tie_threshold`, so that a second search cannot be unsure."""
        self.column, self.order = NO_COLUMN, LAST_IN_ORDER
        self.gain, self.is_unsure = inf, False

    @inline
    def order_of(self, column: Lanes) -> Lanes:
        return random_bits(self.key, TIE, column)

    @inline
    def direction(self, column: int) -> int:
        return int(self.directions[column]) if len(self.directions) else 0

    @inline
    def allows_weight(self, left_weight: Lanes) -> Lanes:
        right_weight = self.criterion.total_weight - left_weight
        return minimum(left_weight, right_weight) >= self.side_weight

    @inline
    def allows_rows(self, left_rows: Lanes) -> Lanes:
        return minimum(left_rows, self.criterion.size - left_rows) >= self.min_rows

    @inline
    def allows(self, left_weight: float, left_rows: int) -> bool:
        return self.allows_weight(left_weight) & self.allows_rows(left_rows)

    @inline
    def allows_sides(self, direction: Lanes, least: Sides, most: Sides) -> Lanes:
        """Whether a column's monotonic constraint, if any, allows some sides between these."""
        is_falling = direction < 0
        least_low, least_high = _by_direction(is_falling, least)
        most_low, most_high = _by_direction(is_falling, most)
        slack = (maximum(most_low, 0 - least_low) + maximum(most_high, 0 - least_high)) * ROUNDING
        is_inside = (most_low + slack >= self.lower) & (least_high <= self.upper + slack)
        return is_inside & (least_low <= most_high + slack) | (direction == 0)

    @kernel
    def keeps_direction(self, direction: int, left_weight: float) -> bool:
        """`allows_sides` for the rows moved left so far."""
        sides = self.criterion.side_values(left_weight)
        return self.allows_sides(direction, sides, sides)

    @inline
    def raise_tie_threshold(self, gain: float) -> None:
        """Take note of an allowed candidate's gain."""
        if gain > self.top:
            self.tie_threshold = gain * (1 - TOLERANCE) - self.criterion.gain_scale * ROUNDING
            if self.gain < self.tie_threshold:
                is_unsure = self.is_unsure | (self.top >= self.tie_threshold)
                self.restart()
                self.is_unsure = is_unsure
            self.top = gain

    @inline
    def sync_best_gain(self) -> None:
        """Learn from the node's other threads. If a race loses a gain, that only costs time."""
        if len(self.shared_top):
            self.raise_tie_threshold(self.shared_top[0])
            self.shared_top[0] = self.top

    @kernel
    def offer(self, gain: float, column: int, cut: float, blanks_left: bool) -> None:
        """Enter an allowed candidate whose gain is at least `tie_threshold`."""
        self.raise_tie_threshold(gain)
        order = self.order_of(column)
        is_earlier = (cut < self.cut) | ((cut == self.cut) & (self.blanks_left > blanks_left))
        if (order < self.order) | ((order == self.order) & is_earlier):
            self.gain, self.order, self.column = gain, order, column
            self.cut, self.blanks_left = cut, blanks_left

    @inline
    def try_moved(
        self, left_weight: float, direction: int, column: int, cut: float, blanks_left: bool
    ) -> float:
        """Offer the split that the criterion's moved rows make, and return its gain."""
        gain = self.criterion.gain(left_weight)
        if self.breaks_tie and gain > -inf:
            gain = self.criterion.tie_gain(left_weight)
        entered = gain
        if self.is_discounted:
            entered, cut = self.discounted(gain), cut + self.cut_offset
        if entered >= self.tie_threshold and (
            direction == 0 or self.keeps_direction(direction, left_weight)
        ):
            self.offer(entered, column, cut, blanks_left)
        return gain

    @inline
    def hopeless_weight(self, gain: float) -> float:
        """How much weight must move past a cut of this gain before another can tie the best."""
        needed = (
            (self.tie_threshold + self.handicap) / self.trust
            if self.is_discounted
            else self.tie_threshold
        )
        return (needed - gain) / self.criterion.steepness


def new_best_split(criterion: Criterion, min_rows: int, directions: Array | None) -> BestSplit:
    return BestSplit(
        criterion=criterion,
        directions=np.empty(0, np.int8) if directions is None else directions,
        shared_top=np.empty(0),
        min_rows=min_rows,
    )
