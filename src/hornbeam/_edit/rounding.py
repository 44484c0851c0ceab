"""Moving each threshold to a round number nearby."""

from dataclasses import replace
from decimal import Decimal
from math import floor, isfinite
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._edit.rows import EditedRows
from hornbeam._model.nodes import Nodes
from hornbeam._model.tree import Tree

_MOST_DIGITS = 17
_CLOCK_STEPS = [seconds * 10**6 for seconds in (86_400, 3_600, 60, 1)]


def with_round_thresholds(
    tree: Tree, leaves: NDArray[np.intp], data: EditedRows, tolerance: float
) -> tuple[Tree, NDArray[np.intp]]:
    """The tree with its new thresholds, and the leaf that each row then reaches."""
    is_pinned = np.zeros(len(leaves), bool)
    while True:
        threshold, reached = _round_from_root(tree, data, tolerance, is_pinned)
        is_emptied = (np.bincount(reached, minlength=tree.n_nodes) == 0) & tree.is_leaf
        if not is_emptied.any():
            return replace(tree, threshold=threshold), reached
        # One row of each leaf that lost them all must stay where it was.
        lost = np.flatnonzero(is_emptied[leaves])
        is_pinned[lost[np.unique(leaves[lost], return_index=True)[1]]] = True


def _round_from_root(
    tree: Tree, data: EditedRows, tolerance: float, is_pinned: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    nodes, threshold = Nodes(data.model, tree, None), tree.threshold.copy()
    leaves, has_pins = np.empty(len(is_pinned), np.intp), is_pinned.any()
    pending = [(0, np.arange(len(leaves)))]
    while pending:
        node, rows = pending.pop()
        if nodes.is_leaf(node):
            leaves[rows] = node
            continue
        (test, left), (_, right) = nodes.branches(node)
        cells = data.cells(test.column, rows)
        is_moment = test.type.kind == "datetime" and test.type.time_zone is None
        if (is_moment or test.type.kind == "number") and isfinite(old := tree.threshold.item(node)):
            n_moved = floor(tolerance * min(len(rows), tree.rows.item(node)))
            low, high = _room_around(old, cells, n_moved)
            if has_pins and len(pinned := cells[is_pinned[rows]]):
                low = pinned[pinned <= old].max(initial=low)
                high = pinned[pinned > old].min(initial=high)
            threshold[node] = (_roundest_moment if is_moment else roundest)(old, low, high)
            test = test._replace(at_most=threshold[node])
        goes_left = test.holds(cells)
        pending += [(left, rows.compress(goes_left)), (right, rows.compress(~goes_left))]
    return threshold, leaves


def _room_around(threshold: float, cells: NDArray[Any], n_moved: int) -> tuple[float, float]:
    """From `low` to below `high`, a threshold moves at most so many cells, and empties no side."""
    below, above = cells.compress(cells <= threshold), cells.compress(cells > threshold)
    if not len(below) or not len(above):
        return threshold, np.nextafter(threshold, np.inf)
    low_rank, high_rank = max(len(below) - 1 - n_moved, 0), min(n_moved, len(above) - 1)
    below.partition(low_rank)
    above.partition(high_rank)
    return below[low_rank], above[high_rank]


def _roundest_moment(threshold: float, low: float, high: float) -> float:
    """A midnight, or else a whole hour, minute or second, from `low` to below `high`."""
    for step in _CLOCK_STEPS:
        before = int(threshold // step) * step
        if fitting := [moment for moment in (before, before + step) if low <= moment < high]:
            return float(min(fitting, key=lambda moment: abs(moment - threshold)))
    return threshold


def roundest(threshold: float, low: float, high: float) -> float:
    """The roundest number from `low` to below `high`; of equals, the nearest to `threshold`.

    0 is the roundest. Then come the multiples of ... 100, 50, 10, 5, 1, 0.5, 0.1 ...
    """
    if low <= 0 < high:
        return 0.0
    exact = Decimal(threshold)
    size = max(abs(float(bound)) for bound in (low, high, threshold) if isfinite(bound))
    first = Decimal(size).adjusted()
    for exponent in range(first, exact.adjusted() - _MOST_DIGITS, -1):
        for step in (Decimal(1).scaleb(exponent), Decimal(5).scaleb(exponent - 1)):
            count = floor(exact / step)
            around = float(count * step), float((count + 1) * step)
            if fitting := [number for number in around if low <= number < high]:
                return min(fitting, key=lambda number: abs(number - threshold))
    return threshold
