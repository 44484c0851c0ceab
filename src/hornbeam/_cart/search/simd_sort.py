"""Sorts eight lists at once, one per lane, by a bitonic network, which never branches on data."""

from hornbeam._jit import Array, inline, interpreted_as
from hornbeam._jit.simd import (
    LANES,
    Lanes,
    bit_length,
    broadcast,
    lane_numbers,
    load,
    maximum,
    minimum,
    permute,
    store,
    where,
)

_PAST_THE_END = (1 << 31) - 1
_WORTH_FOLDING = 32
_TILE = 8 * LANES  # Eight sets of lanes fit in registers.


@inline
def _ordered(first: Lanes, second: Lanes) -> tuple[Lanes, Lanes]:
    return minimum(first, second), maximum(first, second)


@inline
def _sort_tile(keys: Array, at: int, is_bitonic: bool) -> None:
    a, b, c, d = load(keys, at), load(keys, at + 8), load(keys, at + 16), load(keys, at + 24)
    e, f, g, h = load(keys, at + 32), load(keys, at + 40), load(keys, at + 48), load(keys, at + 56)
    if not is_bitonic:  # Make a to d rise and e to h fall.
        a, b = _ordered(a, b)
        c, d = _ordered(c, d)
        h, g = _ordered(h, g)
        f, e = _ordered(f, e)
        a, c = _ordered(a, c)
        b, d = _ordered(b, d)
        h, f = _ordered(h, f)
        g, e = _ordered(g, e)
        (b, c), (g, f) = _ordered(b, c), _ordered(g, f)
    (a, e), (b, f), (c, g), (d, h) = _ordered(a, e), _ordered(b, f), _ordered(c, g), _ordered(d, h)
    (a, c), (b, d), (e, g), (f, h) = _ordered(a, c), _ordered(b, d), _ordered(e, g), _ordered(f, h)
    (a, b), (c, d), (e, f), (g, h) = _ordered(a, b), _ordered(c, d), _ordered(e, f), _ordered(g, h)
    store(keys, at, a)
    store(keys, at + 8, b)
    store(keys, at + 16, c)
    store(keys, at + 24, d)
    store(keys, at + 32, e)
    store(keys, at + 40, f)
    store(keys, at + 48, g)
    store(keys, at + 56, h)


@inline
def _order_pair(keys: Array, low: int, high: int) -> None:
    lesser, greater = _ordered(load(keys, low), load(keys, high))
    store(keys, low, lesser)
    store(keys, high, greater)


@inline
def _merge(keys: Array, start: int, stop: int, distance: int) -> None:
    """Sort runs of twice `distance` that first fall, then rise. Keys past `stop` would not move."""
    while distance >= _TILE:
        first = start + distance
        while first < stop:  # A range with a varying step would cost a division.
            for high in range(first, minimum(first + distance, stop), LANES):
                _order_pair(keys, high - distance, high)
            first += 2 * distance
        distance >>= 1
    for at in range(start, stop, _TILE):
        _sort_tile(keys, at, True)


@inline
def _sort(keys: Array, count: int) -> None:
    for step in range(7):
        store(keys, (count + step) * LANES, broadcast(_PAST_THE_END))
    end = (count * LANES + _TILE - 1) // _TILE * _TILE
    for at in range(0, end, _TILE):
        _sort_tile(keys, at, False)
    half = _TILE
    while half < end:  # Merge sorted runs of length `half` in pairs.
        middle = half
        while middle < end:
            stop = minimum(middle + half, end)
            for high in range(middle, stop, LANES):
                _order_pair(keys, 2 * middle - LANES - high, high)
            _merge(keys, middle - half, stop, half >> 1)
            middle += 2 * half
        half *= 2


@inline
def _swapped(keys: Lanes) -> Lanes:
    return permute(keys, lane_numbers() ^ LANES // 2)


@inline
def _by_half(lower: Lanes, upper: Lanes) -> Lanes:
    return where(lane_numbers() < LANES // 2, lower, upper)


@inline
def _unfold(keys: Array, count: int) -> None:
    """Merge the sorted lists of the upper four lanes into those of the lower."""
    last = (count - 1) * LANES
    # Each list's lesser half goes to its lower lane, inverted so that both halves fall, then rise.
    for at in range(0, last // 2 + 1, LANES):
        one, other = load(keys, at), load(keys, last - at)
        lesser, greater = _ordered(one, _swapped(other))
        store(keys, at, _by_half(lesser ^ -1, greater))
        store(keys, last - at, _swapped(_by_half(greater, lesser ^ -1)))
    _merge(keys, 0, last // _TILE * _TILE + _TILE, 1 << bit_length(last) - 1)
    for at in range(0, last // 2 + 1, LANES):
        one, other = load(keys, at), load(keys, last - at)
        store(keys, at, _by_half(other ^ -1, 0))
        store(keys, last - at, _by_half(one ^ -1, 0))
        store(keys, last + LANES + at, _by_half(_swapped(one), 0))
        store(keys, 2 * last + LANES - at, _by_half(_swapped(other), 0))


def _sort_with_numpy(keys: Array, count: int, is_full: bool) -> None:
    keys[: count * LANES].reshape(count, LANES).sort(axis=0)


@interpreted_as(_sort_with_numpy)
def sort_lanes(keys: Array, count: int, is_full: bool) -> None:
    """Sort each lane of `count` sets of lanes. `keys` needs room for seven more.

    Unless `is_full`, the upper four lanes may be used to sort half of the others, and left at zero.
    """
    is_folded = not is_full and count > _WORTH_FOLDING
    if is_folded:
        store(keys, count * LANES, broadcast(_PAST_THE_END))
        count = count + 1 >> 1
        for at in range(0, count * LANES, LANES):
            store(keys, at, _by_half(load(keys, at), _swapped(load(keys, count * LANES + at))))
    _sort(keys, count)
    if is_folded:
        _unfold(keys, count)
