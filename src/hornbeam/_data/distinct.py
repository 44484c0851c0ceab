"""The distinct values of a column, and each row's position among them, without a full sort."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.values import unusable

Codes = NDArray[np.integer[Any]]


def distinct_objects(cells: Sequence[Any]) -> tuple[list[Any], Codes]:
    """The distinct cells in order of appearance, and the position of each cell among them."""
    position: dict[Any, int] = defaultdict(count().__next__)
    try:
        codes = np.fromiter(map(position.__getitem__, cells), np.int32, len(cells))
    except TypeError:
        strays = (cell for cell in cells if not isinstance(cell, Hashable))
        raise unusable(next(strays, ())) from None
    return list(position), codes


def distinct_sorted(values: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """What `np.unique(values, return_inverse=True)` gives, for a 1-D array with no blanks."""
    kind = values.dtype.kind
    if kind in "biuf" and len(values):
        counted = _by_counting(values)
        if counted is not None:
            return counted
    if kind in "UST":
        texts, codes = distinct_objects(values.tolist())
        found, order = np.unique(np.array(texts, values.dtype), return_inverse=True)
        return found, order.astype(np.int32).take(codes)
    return np.unique(values, return_inverse=True)


def _by_counting(values: NDArray[Any]) -> tuple[NDArray[Any], Codes] | None:
    """Handle whole numbers in a range not much wider than the column is long."""
    low, high = values.min().item(), values.max().item()
    if not (low > -(2**30) and high < 2**30 and high - low < 2 * len(values) + 1024):
        return None
    codes = values.astype(np.int32)
    if values.dtype.kind == "f" and not (codes == values).all():
        return None
    low, span = int(low), int(high - low) + 1
    if low:
        codes -= low
    if span <= 2:
        return np.arange(low, low + span).astype(values.dtype), codes
    # A short prefix usually shows that every value in the range occurs.
    seen = np.zeros(span, bool)
    seen[codes[:4096]] = True
    if not seen.all():
        seen[codes] = True
    found = seen.nonzero()[0]
    if len(found) < span:
        codes = (seen.cumsum(dtype=np.int32) - 1).take(codes)
    return (found + low).astype(values.dtype), codes
