"""Finds copies of rows, as a join or oversampling leaves them. In two folds they inflate a score.

Equal rows are not always copies. In a table of few distinct values, new rows will equal old ones
too, and a fair score must include that. So rows count as copies only when chance cannot explain
them.
"""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.table import Table

Positions = NDArray[np.intp]
Hashes = NDArray[np.uint64]

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_FIRST_COLUMNS = 3
"""These are enough to tell apart the rows of most tables."""
_CELLS_IN_BLOCK, _CELLS_IN_CACHE = 1 << 23, 1 << 15
_SAMPLE = 4_000
_MOST_EXPECTED = 0.5
"""A row is unusual if chance gives it fewer equals than this."""
_LEAST_EXCESS = 3
"""How many times as often as by chance the unusual rows must repeat."""
_MOST_DISAGREEMENT = 0.2
"""How often the targets of equal rows may differ, as a share of how often any two rows' do."""
_MOST_SHARE = 0.05
"""A row that fills more of the table than this is a common case, and would unbalance the folds."""
_MOST_CROWDING = 0.35
"""How much more often a repeated row may have more neighbours than a single row, than fewer."""


def find_copies(table: Table, y: NDArray[Any]) -> Positions | None:
    """For each row, the first row that it is a copy of, or itself. None if there are no copies."""
    if not len(hashes := _row_hashes(table)):
        return None
    rows, starts = _equal_rows(hashes)
    counts = np.diff(starts, append=len(rows))
    if not len(rows) or _is_closed(counts, table.n_rows):
        return None
    originals, own = np.minimum.reduceat(rows, starts), np.arange(table.n_rows)
    source = own.copy()
    source[rows] = originals.repeat(counts)
    distinct = own[source == own]

    generator = np.random.default_rng(0)
    sample = generator.choice(distinct, min(len(distinct), _SAMPLE), replace=False)
    expected_equals = partial(_expected_equals, table, sample, len(distinct))
    by_chance = expected_equals(sample)
    n_by_chance = len(distinct) * np.mean(by_chance * (by_chance < _MOST_EXPECTED)) / 2
    # The rows are in the order of their hashes, so the first ones are a fair sample.
    n_unusual = len(originals) * np.mean(expected_equals(originals[:_SAMPLE]) < _MOST_EXPECTED)
    if n_unusual <= _LEAST_EXCESS * n_by_chance:
        return None

    is_common = counts > max(_MOST_SHARE * table.n_rows, 4)
    ordinary = rows[(is_common | (expected_equals(originals) >= _MOST_EXPECTED)).repeat(counts)]
    source[ordinary] = ordinary
    if not len(copies := own[source != own]):
        return None
    # Equal rows whose targets differ were observed apart: columns may depend on one another.
    usual = _share_unequal(y, *generator.integers(table.n_rows, size=(2, _SAMPLE)))
    if _share_unequal(y, copies, source[copies]) > _MOST_DISAGREEMENT * usual:
        return None
    singles = generator.permutation(np.setdiff1d(own, rows, assume_unique=True))
    repeated = generator.permutation(originals)[:_SAMPLE]
    lead = _crowding(table, hashes, distinct, *(pairs := _paired(y, repeated, singles)))
    return None if lead > _MOST_CROWDING * max(len(pairs[0]), len(repeated) / 2) else source


def _paired(y: NDArray[Any], rows: Positions, others: Positions) -> tuple[Positions, Positions]:
    """As many of `rows` as possible, each beside a different one of `others` with its target."""
    outputs = y.reshape(len(y), -1).T
    targets = _hashed(outputs, np.arange(len(outputs))[:, None]).sum(axis=0)
    rows, others = (each[targets[each].argsort(kind="stable")] for each in (rows, others))
    wanted, offered = targets[rows], targets[others]
    places = offered.searchsorted(wanted) + np.arange(len(rows)) - wanted.searchsorted(wanted)
    is_paired = places < offered.searchsorted(wanted, "right")
    return rows[is_paired], others[places[is_paired]]


def _crowding(
    table: Table, hashes: Hashes, distinct: Positions, rows: Positions, others: Positions
) -> int:
    """How many of `rows` have more neighbours than their `others`, less how many have fewer.

    A neighbour differs in one column. Where columns depend on one another, chance repeats the rows
    that have many. Copying takes no notice of them.
    """
    if table.sparse is not None or not len(rows):
        return 0
    lead = np.zeros(len(rows), np.intp)
    for column in range(table.n_columns):
        rest = hashes - _hashed(table.block(column, column + 1)[:, 0], np.array([column]))
        known, asked = np.sort(rest[distinct]), rest[[rows, others]]
        own, other = known.searchsorted(asked, "right") - known.searchsorted(asked)
        lead += own - other
    return int(np.sign(lead).sum())


def _share_unequal(y: NDArray[Any], rows: Positions, others: Positions) -> float:
    return float((y[rows] != y[others]).reshape(len(rows), -1).any(axis=1).mean())


def _is_closed(counts: Positions, n_rows: int) -> bool:
    """Whether rows are drawn from a short list, such as of products: each often, but unevenly."""
    has_singles = counts.sum() < 0.99 * n_rows
    is_even = 2 * np.bincount(counts).max() > len(counts)
    return not has_singles and not is_even and bool(counts.mean() >= 8)


def _row_hashes(table: Table) -> Hashes:
    """Sums of the cells' hashes. They are equal only for equal rows, and empty if no two are."""
    hashes = np.zeros(table.n_rows, np.uint64)
    if table.sparse is not None:
        cells = table.sparse.tocoo()
        np.add.at(hashes, cells.row, _hashed(cells.data, cells.col) * (cells.data != 0))
    else:
        _add_hashes(table, hashes, 0, _FIRST_COLUMNS)
        if not np.any(np.diff(np.sort(hashes)) == 0):
            return hashes[:0]
        width = max(1, _CELLS_IN_BLOCK // table.n_rows)
        for first in range(_FIRST_COLUMNS, table.n_columns, width):
            _add_hashes(table, hashes, first, first + width)
    return hashes


def _equal_rows(hashes: Hashes) -> tuple[Positions, Positions]:
    """The rows that equal another, side by side, and where each run of equal rows starts."""
    order = hashes.argsort()
    follows = np.append(False, np.diff(hashes[order]) == 0)
    is_repeated = follows | np.append(follows[1:], False)
    return order[is_repeated], np.flatnonzero(~follows[is_repeated])


def _add_hashes(table: Table, hashes: Hashes, first: int, stop: int) -> None:
    columns = np.arange(first, min(stop, table.n_columns))
    block, step = table.block(first, first + len(columns)), max(1, _CELLS_IN_CACHE // len(columns))
    for row in range(0, table.n_rows, step):
        hashes[row : row + step] += _hashed(block[row : row + step].T, columns[:, None]).sum(axis=0)


def _hashed(cells: NDArray[Any], columns: NDArray[Any]) -> Hashes:
    bits = cells.astype(np.float64, order="C").view(np.uint64)
    bits += (columns + 1).astype(np.uint64) * _MULTIPLIER
    for _ in range(2):
        bits ^= bits >> np.uint64(32)
        bits *= _MULTIPLIER
    return bits


def _expected_equals(
    table: Table, sample: Positions, n_distinct: int, rows: Positions
) -> NDArray[np.float64]:
    """How many rows would equal each of `rows` by chance, if the columns were independent."""
    if table.sparse is not None:
        is_stored = (table.sparse.tocsr() != 0).astype(np.float64)
        shares = np.maximum(is_stored[sample].mean(axis=0), 1 / n_distinct)
        return n_distinct * np.exp(is_stored[rows] @ np.log(shares))
    expected, unsure = np.full(len(rows), float(n_distinct)), np.arange(len(rows))
    for column in np.arange(table.n_columns)[:, None]:
        known, cells = np.sort(table.cells(sample, column)), table.cells(rows[unsure], column)
        counts = known.searchsorted(cells, "right") - known.searchsorted(cells)
        # A code that was seen once may well come again. A measurement will hardly do so.
        once = np.where(np.floor(cells) < cells, 1 / n_distinct**2, 1 / n_distinct)
        expected[unsure] *= np.where(counts > 1, counts / len(sample), once)
        if not len(unsure := unsure[expected[unsure] > 1e-3 / n_distinct]):
            break
    return expected
