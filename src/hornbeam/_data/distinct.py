"""The distinct values of a column, and each row's position among them, without a full sort."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import count
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.values import unusable

Codes = NDArray[np.integer[Any]]

SAMPLE_ROWS = 4096
"""So many rows usually show that every possible value occurs, which saves a pass."""

_FEW_TEXTS = 512
_PIECE_BYTES = 1 << 18


def distinct_objects(cells: Sequence[Any]) -> tuple[list[Any], Codes]:
    """The distinct cells in order of appearance, and the position of each cell among them."""
    position: dict[Any, int] = defaultdict(count().__next__)
    try:
        # One C call for all the look-ups. The first cell is asked twice so that it gives a tuple.
        codes = itemgetter(cells[0], *cells)(position) if len(cells) else ()
    except TypeError:
        strays = (cell for cell in cells if not isinstance(cell, Hashable))
        raise unusable(next(strays, ())) from None
    if len(position) <= 256:
        return list(position), np.frombuffer(bytes(codes), np.uint8)[1:]
    return list(position), np.fromiter(codes, np.int32, len(codes))[1:]


def distinct_sorted(values: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """What `np.unique(values, return_inverse=True)` gives, for a 1-D array with no blanks."""
    kind = values.dtype.kind
    if kind in "biuf" and len(values):
        counted = _by_counting(values)
        if counted is not None:
            return counted
    if kind in "US" and len(values) > _FEW_TEXTS and values.dtype.itemsize:
        return _by_hashing(np.ascontiguousarray(values))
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
    found = np.bincount(codes[:: 1 + len(codes) // SAMPLE_ROWS]).nonzero()[0]
    if len(found) < span:
        seen = np.zeros(span, bool)
        seen[codes] = True
        found = seen.nonzero()[0]
        codes = (seen.cumsum(dtype=np.int32) - 1).take(codes)
    return (found + low).astype(values.dtype), codes


def _by_hashing(texts: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """Handle fixed-width text: sort one row for each hash, and the few rows that differ from it."""
    letter = "u4" if texts.dtype.kind == "U" else "u1"
    letters: NDArray[Any] = texts.view(letter).reshape(len(texts), -1)
    factors = np.cumprod(np.full(letters.shape[1], 0x9E3779B1, np.uint32), dtype=np.uint32)
    bits = min(len(texts).bit_length(), 18)
    slots = np.einsum("ij,j->i", letters, factors) >> np.uint32(32 - bits)
    hashes, codes = distinct_sorted(slots)
    examples = np.empty(len(hashes), np.intp)
    examples[codes] = np.arange(len(texts))
    expected = letters[examples]

    strays = [np.empty(0, np.intp)]
    step = max(1, _PIECE_BYTES // texts.dtype.itemsize)
    for first in range(0, len(texts), step):
        differs = (
            expected.take(codes[first : first + step], axis=0) != letters[first : first + step]
        )
        if differs.any():
            strays.append(first + np.flatnonzero(differs.any(axis=1)))
    collided = np.concatenate(strays)

    found, order = np.unique(texts[np.concatenate([examples, collided])], return_inverse=True)
    positions = order.astype(np.int32).take(codes)
    positions[collided] = order[len(examples) :]
    return found, positions
