"""Bootstrap samples, drawn from a tree's seed alone."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._jit import Float64s, Int32s, Record, entry_for, inline, kernel, record
from hornbeam._jit.simd import LANES, lane_numbers, minimum, store, to_int, to_long
from hornbeam._numerics.hashing import SAMPLE, random_bits, uniform

_NO_ROWS = np.empty(0, np.int32)


@record
class RowSample(Record):
    """What a kernel needs to draw a sample. `Bootstrap.sample` makes one."""

    reach: Float64s
    """The share of the odds up to and including each row, or empty when the odds are even."""
    guide: Int32s
    """For each of as many equal parts of [0, 1) as there are rows, the first row to reach it."""
    counts: Int32s | Float64s
    drawn: Int32s
    """The rows in the order drawn, or empty when only their counts are wanted."""
    shares: Float64s
    rows: Int32s
    """Of eight draws at a time."""
    size: int

    @kernel
    def draw(self, key: int) -> None:
        reach, counts, n_rows = self.reach, self.counts, len(self.counts)
        for row in range(n_rows):
            counts[row] = 0
        for first in range(0, self.size, LANES):
            shares = uniform(key, SAMPLE, to_long(lane_numbers()) + first)
            store(self.shares, 0, shares)
            store(self.rows, 0, minimum(to_int(shares * n_rows), n_rows - 1))
            for lane in range(minimum(self.size - first, LANES)):
                row = int(self.rows[lane])
                if len(reach):
                    row = int(self.guide[row])
                    while reach[row] <= self.shares[lane]:
                        row += 1
                counts[row] += 1
                if len(self.drawn):
                    self.drawn[first + lane] = row


@entry_for([(np.int32,)])
def draw_sample(sample: RowSample, key: int) -> None:
    sample.draw(key)


class Bootstrap:
    """Draws `size` of `n_rows` rows with replacement, in proportion to `odds` if there are any."""

    def __init__(self, n_rows: int, size: int, odds: NDArray[np.float64] | None) -> None:
        self.n_rows, self.size, self.odds = n_rows, size, odds
        self._reach, self._guide = np.empty(0), _NO_ROWS
        if odds is not None and odds.min() < odds.max():
            reach = np.cumsum(odds / odds.max())
            self._reach = reach / reach[-1]
            # Starting a shade early makes up for the rounding of a draw's place in the guide.
            parts = np.arange(n_rows) / n_rows * (1 - 1e-15)
            self._guide = np.searchsorted(self._reach, parts, side="right").astype(np.int32)

    def sample(self, counts: NDArray[Any], drawn: NDArray[np.int32] = _NO_ROWS) -> RowSample:
        """`counts` has an item for each row, and `drawn` for each draw unless it is empty."""
        return RowSample(
            reach=self._reach,
            guide=self._guide,
            counts=counts,
            drawn=drawn,
            shares=np.empty(LANES),
            rows=np.empty(LANES, np.int32),
            size=self.size,
        )

    def counts(self, seed: int) -> NDArray[Any]:
        """How often each row is drawn."""
        return self._draw(seed, _NO_ROWS).counts

    def rows(self, seed: int) -> NDArray[np.int32]:
        """The rows, in the order in which they are drawn."""
        return self._draw(seed, np.empty(self.size, np.int32)).drawn

    def _draw(self, seed: int, drawn: NDArray[np.int32]) -> RowSample:
        sample = self.sample(np.empty(self.n_rows, np.int32), drawn)
        draw_sample(sample, sample_key(seed))
        return sample


@inline
def sample_key(seed: int) -> int:
    return random_bits(seed, SAMPLE, 0)


def given_sample(weights: NDArray[np.float64]) -> RowSample:
    """Stands for rows whose weights are not drawn."""
    return Bootstrap(len(weights), 0, None).sample(weights)


NO_SAMPLE = given_sample(np.empty(0))
