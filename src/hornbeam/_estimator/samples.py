"""Which rows each tree of a forest drew, and whether a table is the one that it drew them from."""

from collections.abc import Iterable, Sequence
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.bootstrap import Bootstrap
from hornbeam._data.table import Table

Draws = tuple[int, int | None, NDArray[np.float64] | None, int | None]
"""How many rows there were, how many a tree drew (None if it took all), the odds of each, and the
table's `checksum` if there is one. It is a plain tuple, since pickles hold it."""

_CELLS_AT_ONCE = 1 << 21


def checksum(table: Table, y: NDArray[Any]) -> int:
    """Tells a table from one with other rows, or with the same rows in another order."""
    parts: Iterable[NDArray[Any]]
    if table.sparse is None:
        step = max(4, _CELLS_AT_ONCE // table.n_rows)
        parts = (table.block(first, first + step) for first in range(0, table.n_columns, step))
    else:
        parts = table.sparse.indptr, table.sparse.indices, table.sparse.data
    total = crc32(np.ascontiguousarray(y).data)
    for part in parts:
        total = crc32(np.ascontiguousarray(part).data, total)
    return total


def draws_of(bootstrap: Bootstrap | None, table: Table, y: NDArray[Any]) -> Draws:
    if bootstrap is None:
        return table.n_rows, None, None, None
    return table.n_rows, bootstrap.size, bootstrap.odds, checksum(table, y)


def are_alike(one: Draws, other: Draws) -> bool:
    return all(map(np.array_equal, one, other))  # type: ignore[arg-type]


def bootstraps_of(draws: Sequence[Draws | None]) -> list[Bootstrap | None]:
    """What draws each tree's sample again; None if that is unknown, or if it took every row."""
    distinct = {id(each): each for each in draws if each is not None}
    made = {
        key: Bootstrap(n_rows, size, odds)
        for key, (n_rows, size, odds, _) in distinct.items()
        if size is not None
    }
    return [made.get(id(each)) for each in draws]


def share_one_table(draws: Sequence[Draws]) -> bool:
    """Whether a row's number means the same for all these trees."""
    checksums = {total for _, size, _, total in draws if size is not None}
    return len({each[0] for each in draws}) == 1 and len(checksums) <= 1
