"""The last touches to grown nodes: thresholds, subtree ends, and a side for unseen blanks."""

from math import inf, nan

import numpy as np

from hornbeam._jit import (
    Array,
    Float64s,
    Int8s,
    Int32s,
    Int64s,
    Record,
    entry,
    inline,
    record,
)
from hornbeam._jit.simd import bits_of, maximum, minimum, rounded, where
from hornbeam._model.markers import LEAF
from hornbeam._numerics.tolerance import reaches

HEAVIER_CHILD = 2
"""The `blank_branch` of a split whose node had no blank, until its children's weights are known."""

_EXACT_POWERS = 23  # Of ten, in doubles.
_DIGITS, _TOO_LONG = 15, 1e15
_FEW_ULPS = 2.0**-50


@record
class _Neighbours(Record):
    """Pairs of cells, and the threshold between each pair."""

    cells: Float64s
    thresholds: Float64s


def thresholds_between(cells: Array) -> Array:
    """For each pair of neighbouring cells, the shortest decimal near their midpoint."""
    job = _Neighbours(cells=cells, thresholds=np.empty(len(cells) // 2))
    if _place_thresholds(job):
        for index in np.flatnonzero(np.isnan(job.thresholds)).tolist():
            lower, upper = cells[2 * index : 2 * index + 2].tolist()
            short = float(f"{_midpoint(lower, upper):.{_DIGITS}g}")
            job.thresholds[index] = _short_if_it_serves(short, lower, upper)
    return job.thresholds


@inline
def _midpoint(lower: float, upper: float) -> float:
    """A finite number near the middle that is below `upper`, wherever one exists."""
    middle = lower / 2 + upper / 2
    if lower == -inf:
        middle = 0.0 if upper > 0 else maximum(2 * upper - 1, -1.7976931348623157e308)
    return where((lower <= middle) & (middle < upper), middle, lower)


@inline
def _short_if_it_serves(short: float, lower: float, upper: float) -> float:
    middle = _midpoint(lower, upper)
    is_near = abs(short - middle) <= abs(middle) * _FEW_ULPS
    return where(is_near & (lower <= short) & (short < upper), short + 0.0, middle)


@inline
def _power_of_ten(exponent: int) -> float:
    low = where(exponent & 1 != 0, 1e1, 1.0) * where(exponent & 2 != 0, 1e2, 1.0)
    high = where(exponent & 4 != 0, 1e4, 1.0) * where(exponent & 8 != 0, 1e8, 1.0)
    return low * high * where(exponent & 16 != 0, 1e16, 1.0)


@inline
def threshold_between(lower: float, upper: float) -> float:
    """NaN where the cells are too large or too small to be rounded in one exact step."""
    middle = short = _midpoint(lower, upper)
    binary_exponent = (bits_of(abs(middle)) >> 52) - 1023
    places = _DIGITS - 1 - (binary_exponent * 78913 >> 18)  # That is log10(2).
    power = _power_of_ten(abs(places))
    if 0 < places < _EXACT_POWERS:
        power = where(abs(middle) * power >= _TOO_LONG, _power_of_ten(places - 1), power)
        short = rounded(middle * power) / power
    elif 1 - _EXACT_POWERS < places <= 0:  # such as dates, in microseconds
        power *= where(abs(middle) / power >= _TOO_LONG, 10.0, 1.0)
        short = rounded(middle / power) * power
    elif middle != 0:
        return nan
    return _short_if_it_serves(short, lower, upper)


@entry
def _place_thresholds(job: _Neighbours) -> int:
    """Returns how many are left as NaN."""
    n_unplaced = 0
    for index in range(len(job.thresholds)):
        threshold = threshold_between(job.cells[2 * index], job.cells[2 * index + 1])
        job.thresholds[index] = threshold
        n_unplaced += threshold != threshold
    return n_unplaced


@record
class _Linking(Record):
    """The arrays of `link_nodes`."""

    column: Int32s
    weight: Float64s
    blank_branch: Int8s
    end: Int32s
    waiting: Int32s
    """A stack of the ends of the subtrees that have no parent yet. It has two items to spare."""


def link_nodes(column: Array, weight: Array, blank_branch: Array) -> Array:
    """Each node's `end`, from binary trees in preorder. Also settles `blank_branch`."""
    end, waiting = np.empty(len(column), np.int32), np.empty(len(column) + 2, np.int32)
    _link(
        _Linking(column=column, weight=weight, blank_branch=blank_branch, end=end, waiting=waiting)
    )
    return end


@entry
def _link(nodes: _Linking) -> None:
    """Leaves and splits come in no order that could be guessed, so neither loop has a branch."""
    end, waiting, weight, last = nodes.end, nodes.waiting, nodes.weight, len(nodes.end) - 1
    height = 0
    for node in range(last, -1, -1):
        waiting[height + 1] = node + 1
        height += where(nodes.column[node] == LEAF, 1, -1)
        end[node] = waiting[height]
    for node in range(last):
        right: int = minimum(int(end[node + 1]), last)
        is_right = reaches(weight[right], weight[node + 1])
        branch = int(nodes.blank_branch[node])
        nodes.blank_branch[node] = where(branch == HEAVIER_CHILD, int(is_right), branch)


@record
class _Totals(Record):
    """The arrays of `running_totals`."""

    counts: Int32s
    totals: Int64s


def running_totals(counts: Array) -> Array:
    """`starts_of`, in a fifth of NumPy's time."""
    job = _Totals(counts=counts, totals=np.empty(len(counts) + 1, np.int64))
    _add_up(job)
    return job.totals


@entry
def _add_up(job: _Totals) -> None:
    job.totals[0] = total = 0
    for at in range(len(job.counts)):
        total += int(job.counts[at])
        job.totals[at + 1] = total
