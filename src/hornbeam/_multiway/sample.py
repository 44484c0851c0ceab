"""The training rows, and the tally of those that are at one node."""

import numpy as np

from hornbeam._jit import Array, Bools, Float64s, Int32s, Int64s, Record, inline, kernel, record
from hornbeam._multiway.cells import Cells, DenseCells, dense_cells

SLACK = 1e-6
"""Weka's tolerance: weights, gains and ratios that differ by no more than this are equal."""

BLANK = 0
CACHED_ROWS = 1 << 15
_ABSENT = -1


@record
class TrainingSample(Record):
    """The encoded training rows, with their labels and weights."""

    codes: Cells
    n_codes: Int64s
    """For each column, one more than its greatest code."""
    is_nominal: Bools
    has_blanks: Bools
    labels: Int32s
    n_classes: int
    given_weights: Float64s
    """All above zero."""
    weights: Float64s
    """What each row weighs at the node being visited."""
    rows: Int32s
    """Every row, ordered so that those of the node being visited form one run."""

    @inline
    def code(self, row: int, column: int) -> int:
        return int(self.codes.at(row, column))

    @property
    def is_large(self) -> bool:
        """Whether rows that are read out of order would miss the cache."""
        return isinstance(self.codes, DenseCells) and len(self.rows) > CACHED_ROWS

    def gathered(self, rows: Array, weights: Array) -> "TrainingSample":
        """A copy of some rows of a dense sample, side by side so that they share the cache."""
        table = self.codes.items.reshape(-1, self.codes.n_columns)
        return TrainingSample(
            codes=dense_cells(table.take(rows, axis=0)),
            n_codes=self.n_codes,
            is_nominal=self.is_nominal,
            has_blanks=self.has_blanks,
            labels=self.labels.take(rows),
            n_classes=self.n_classes,
            given_weights=weights,
            weights=weights.copy(),
            rows=np.arange(len(rows), dtype=np.int32),
        )


@record
class Tally(Record):
    """The classes that are present get slots 0 to `n_slots - 1`, so absent ones cost nothing."""

    slot_of: Int32s
    label_in: Int32s
    class_weights: Float64s
    """By slot."""
    row_slots: Int32s
    row_weights: Float64s
    """These two follow the order of the run."""
    n_slots: int = 0
    start: int = 0
    n_rows: int = 0

    @inline
    def add(self, label: int, weight: float) -> int:
        slot = int(self.slot_of[label])
        if slot == _ABSENT:
            slot = self.n_slots
            self.n_slots += 1
            self.slot_of[label] = slot
            self.label_in[slot] = label
            self.class_weights[slot] = 0.0
        self.class_weights[slot] += weight
        return slot

    @kernel
    def count(self, sample: TrainingSample, start: int, stop: int) -> None:
        """Start afresh with the rows `sample.rows[start:stop]`."""
        for slot in range(self.n_slots):
            self.slot_of[self.label_in[slot]] = _ABSENT
        self.n_slots, self.start, self.n_rows = 0, start, stop - start
        rows, labels, weights = sample.rows, sample.labels, sample.weights
        row_slots, row_weights = self.row_slots, self.row_weights
        for i in range(stop - start):
            row = rows[start + i]
            row_weights[i] = weights[row]
            row_slots[i] = self.add(labels[row], weights[row])

    @kernel
    def weight(self) -> float:
        total = 0.0
        for slot in range(self.n_slots):
            total += self.class_weights[slot]
        return total

    @kernel
    def errors(self) -> float:
        """The weight outside the heaviest class."""
        heaviest = 0.0
        for slot in range(self.n_slots):
            if self.class_weights[slot] > heaviest:
                heaviest = self.class_weights[slot]
        return self.weight() - heaviest


def new_tally(sample: TrainingSample) -> Tally:
    n_labels = int(sample.labels.max()) + 1
    # A sparse search adds an entry per class, for the cells that are not stored.
    n_entries = len(sample.rows) + n_labels
    return Tally(
        slot_of=np.full(n_labels, _ABSENT, np.int32),
        label_in=np.empty(n_labels, np.int32),
        class_weights=np.empty(n_labels),
        row_slots=np.empty(n_entries, np.int32),
        row_weights=np.empty(n_entries),
    )
