"""Draws a tree's bootstrap sample from its key."""

from hornbeam._engine.hashing import SAMPLE, uniform
from hornbeam._engine.jit import Array, Record, entry, record
from hornbeam._engine.jit.lanes import minimum


@record
class Sample(Record):
    reach: Array
    """The share of the odds up to and including each row, or empty when the odds are even."""
    guide: Array
    """For each of as many equal parts of [0, 1) as there are rows, the first row to reach it."""
    counts: Array
    drawn: Array
    """The rows in the order drawn, or empty when only their counts are wanted."""
    size: int


@entry
def draw_sample(sample: Sample, key: int) -> None:
    reach, counts, n_rows = sample.reach, sample.counts, len(sample.counts)
    for row in range(n_rows):
        counts[row] = 0
    for index in range(sample.size):
        share = uniform(key, SAMPLE, index)
        row = minimum(int(share * n_rows), n_rows - 1)
        if len(reach):
            row = int(sample.guide[row])
            while reach[row] <= share:
                row += 1
        counts[row] += 1
        if len(sample.drawn):
            sample.drawn[index] = row
