"""Gives each array of a stored batch its narrowest type, without changing a bit of any number."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._jit import Array, Float32s, Float64s, Int32s, Record, entry, inline, record
from hornbeam._jit.simd import (
    LANES,
    Lanes,
    broadcast,
    lane_bits,
    leading_bits,
    load,
    maximum,
    minimum,
    rounded,
    store,
    to_float,
    to_int,
    trailing_bits,
)

SHORT_ARRAY = 64
"""Narrowing an array shorter than this would cost more time than its bytes do."""

_WHOLE, _SINGLES, _DOUBLES = range(3)


def narrowed(batch: dict[str, Array]) -> dict[str, Array]:
    """Unless rows were weighted by fractions, class shares become whole tallies."""
    if len(batch.get("share", ())) >= SHORT_ARRAY:
        job = _Tallying(
            n_labels=batch["n_labels"].astype(np.int32, copy=False),
            weight=np.ascontiguousarray(batch["weight"]),
            share=np.ascontiguousarray(batch["share"]),
            tally=np.empty(len(batch["share"]) + LANES),
        )
        if _tally(job):
            batch["tally"] = job.tally[: len(batch.pop("share"))]
    return {name: _narrowest(array) for name, array in batch.items()}


@record
class _Tallying(Record):
    """Class shares, the nodes that own them, and room for the tallies and a set of lanes more."""

    n_labels: Int32s
    weight: Float64s
    share: Float64s
    tally: Float64s


@entry
def _tally(job: _Tallying) -> int:
    """Whether every share is a whole number over its node's weight."""
    share, tally, first = job.share, job.tally, 0
    for node in range(len(job.weight)):
        stop = first + int(job.n_labels[node])
        for at in range(first, stop, LANES):
            store(tally, at, broadcast(job.weight[node]))
        first = stop
    n_wrong = 0
    for at in range(len(share)):
        weight = tally[at]
        tally[at] = rounded(share[at] * weight)
        n_wrong += tally[at] / weight != share[at]
    return int(n_wrong == 0)


def _narrowest(array: Array) -> Array:
    if len(array) < SHORT_ARRAY:
        return array
    if array.dtype.kind == "f":
        whole = np.empty(len(array), np.int32)
        doubles = np.ascontiguousarray(array, np.float64)
        job = _Halving(doubles=doubles, whole=whole, singles=whole.view(np.float32))
        if (kind := _halve(job)) != _WHOLE:
            return job.singles if kind == _SINGLES else array
        array = whole
    least, most = extremes(array)
    # A signed type that holds -most - 1 also holds most.
    return array.astype(np.min_scalar_type(most if least >= 0 else min(least, -most - 1)))


@record
class _Halving(Record):
    """At least a set of lanes of doubles, and two views of room for them in half the bytes."""

    doubles: Float64s
    whole: Int32s
    singles: Float32s


@entry
def _halve(job: _Halving) -> int:
    """Which of the arrays holds the numbers in the end."""
    for kind in range(_WHOLE, _DOUBLES):
        for first in range(0, len(job.doubles), LANES):
            at = minimum(first, len(job.doubles) - LANES)
            here = load(job.doubles, at)
            if kind == _WHOLE:
                store(job.whole, at, to_int(minimum(maximum(here, -(2.0**31)), 2.0**31 - 1)))
                kept = to_float(load(job.whole, at))
            else:
                store(job.singles, at, here)
                kept = load(job.singles, at)
            if _differ(here, kept):
                break
        else:
            return kind
    return _DOUBLES


@inline
def _differ(one: Lanes, other: Lanes) -> int:
    """Unlike `!=`, it tells the two zeros apart, and takes NaN for itself."""
    bits = leading_bits(one) ^ leading_bits(other) | trailing_bits(one) ^ trailing_bits(other)
    return lane_bits((bits != 0) | (one < other) | (one > other))


def extremes(array: NDArray[Any]) -> tuple[Any, Any]:
    """The least and greatest values, or NaN. On a short array, min and max are much slower."""
    return array.item(array.argmin()), array.item(array.argmax())
