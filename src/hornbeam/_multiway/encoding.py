"""A table as the multiway engine reads it, and the way back from its codes to values."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.encoding.codes import rank_table
from hornbeam._data.table import Table
from hornbeam._multiway.cells import Cells, dense_cells, sparse_cells
from hornbeam._multiway.sample import BLANK, TrainingSample

Integers = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]

_LARGEST = np.finfo(np.float64).max
_MIDPOINT_ULPS = 2
_NEGLIGIBLE = 1e-100  # Fractions of a row that much lighter than another could underflow.


class Encoding(ABC):
    """A table as codes. Rows of weight zero are left out, so that they cannot affect the tree."""

    sample: TrainingSample
    blanks: NDArray[np.int64]

    def __init__(self, table: Table, labels: Integers, weights: Floats | None) -> None:
        self.table = table
        weights = np.ones(table.n_rows) if weights is None else weights
        self.kept = (weights > weights.max() * _NEGLIGIBLE).nonzero()[0]
        self.branch_codes: dict[int, Integers] = {}
        """For each nominal column in order, the code in `Ranks` that each branch stands for."""
        self._labels, self._weights = labels[self.kept], weights[self.kept]

    def _new_sample(self, codes: Cells, n_codes: Integers) -> TrainingSample:
        is_nominal = np.zeros(self.table.n_columns, bool)
        is_nominal[list(self.branch_codes)] = True
        return TrainingSample(
            codes=codes,
            n_codes=n_codes.astype(np.int64),
            is_nominal=is_nominal,
            has_blanks=self.blanks > 0,
            labels=self._labels,
            n_classes=int(np.count_nonzero(np.bincount(self._labels))),
            given_weights=self._weights,
            weights=self._weights.copy(),
            rows=np.arange(len(self.kept), dtype=np.int32),
        )

    @abstractmethod
    def known_values(self, column: int) -> tuple[Integers, Floats]:
        """The codes that occur in a column and their values, in rising order. They may repeat."""

    @abstractmethod
    def is_known(self, column: int) -> NDArray[np.bool_]:
        """Whether each kept row has a value in a column."""

    def place_thresholds(
        self, column: int, low: Integers, high: Integers
    ) -> tuple[Integers, Floats]:
        """The code and value of C4.5's threshold between each pair of codes.

        It is the greatest training value that does not pass their midpoint.
        """
        codes, values = self.known_values(column)
        sides = codes.searchsorted(np.array([low, high], codes.dtype))
        below, above = np.minimum(np.maximum(values[sides], -_LARGEST), _LARGEST) / 2
        # Without the ulps, rounding would decide whether 0.561 lies midway from 0.56 to 0.562.
        slack = 2 * _MIDPOINT_ULPS * np.spacing(np.maximum(-below, above))
        with np.errstate(over="ignore"):
            limit = below + above + slack
        chosen = np.minimum(values.searchsorted(limit, side="right"), sides[1]) - 1
        thresholds = values[chosen] + 0.0  # Sorting leaves -0.0 and 0.0 in any order.
        if values[0] == -np.inf:
            thresholds[(thresholds == -np.inf) & (values[chosen + 1] > -_LARGEST)] = -_LARGEST
        return codes[chosen], thresholds


class DenseEncoding(Encoding):
    """Each column of a dense table has its own ranking."""

    def __init__(
        self, table: Table, labels: Integers, weights: Floats | None, is_c45: bool, n_threads: int
    ) -> None:
        super().__init__(table, labels, weights)
        ranks = rank_table(table, n_threads)
        codes = ranks.cells if len(self.kept) == table.n_rows else ranks.cells[self.kept]
        self._codes = codes = codes.astype(np.uint32, copy=False)
        self.blanks, n_codes = ranks.blanks, ranks.top + 1
        for column, kind in sorted(table.types.items()):
            if kind.is_unordered or kind.kind == "boolean":
                self.branch_codes[column] = _number_branches(codes[:, column], not is_c45)
                n_codes[column] = len(self.branch_codes[column]) + 1
        self.sample = self._new_sample(dense_cells(codes), n_codes)

    def known_values(self, column: int) -> tuple[Integers, Floats]:
        values = self.table.block(column, column + 1)[:, 0]
        values = np.sort(values if len(self.kept) == len(values) else values[self.kept])
        codes = np.sort(self._codes[:, column])
        known = codes[len(codes) - np.count_nonzero(codes) :]  # Blanks sort first; NaN sorts last.
        return known, values[: len(known)].astype(np.float64, copy=False)

    def is_known(self, column: int) -> NDArray[np.bool_]:
        return np.asarray(self._codes[:, column] != BLANK)


def _number_branches(codes: Integers, blank_has_branch: bool) -> Integers:
    """Renumber a column in place from 1, without gaps. Returns the old code of each number."""
    counts = np.bincount(codes)
    old = np.flatnonzero(counts[1:]) + 1
    if blank_has_branch and counts[BLANK]:
        old = np.append(old, BLANK)
    new = np.arange(1, len(old) + 1)
    if (old != new).any():
        lookup = np.zeros(len(counts), codes.dtype)
        lookup[old] = new
        codes[:] = lookup[codes]
    return old


class SparseEncoding(Encoding):
    """All columns share one ranking, in which only the stored cells are looked up."""

    def __init__(self, table: Table, labels: Integers, weights: Floats | None) -> None:
        super().__init__(table, labels, weights)
        rows = table.sparse.tocsr()[self.kept]
        rows.sort_indices()
        self._columns = rows.tocsc()
        is_blank = np.isnan(rows.data)
        self._values = np.unique(np.append(rows.data[~is_blank], 0)).astype(np.float64)
        rows.data = np.where(is_blank, BLANK, self._codes_of(rows.data)).astype(np.uint32)
        self.blanks = table.count_blanks()
        n_codes = np.full(table.n_columns, len(self._values) + 1)
        self.sample = self._new_sample(sparse_cells(rows, self._codes_of(0.0)), n_codes)

    def _codes_of(self, values: Any) -> Any:
        return np.searchsorted(self._values, values) + 1

    def known_values(self, column: int) -> tuple[Integers, Floats]:
        stored = self._columns.data[slice(*self._columns.indptr[column : column + 2])]
        if len(stored) < len(self.kept):
            stored = np.append(stored, 0)
        values = np.unique(stored[~np.isnan(stored)]).astype(np.float64)
        return self._codes_of(values), values

    def is_known(self, column: int) -> NDArray[np.bool_]:
        return np.asarray(~np.isnan(self._columns[:, [column]].toarray()[:, 0]))


def encode(
    table: Table, labels: Integers, weights: Floats | None, is_c45: bool, n_threads: int
) -> Encoding:
    if table.sparse is None:
        return DenseEncoding(table, labels, weights, is_c45, n_threads)
    return SparseEncoding(table, labels, weights)
