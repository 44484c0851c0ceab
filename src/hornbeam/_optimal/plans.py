"""Plans: trees of splits on axes, as arrays with one row for each node in preorder."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._jit import inline
from hornbeam._jit.simd import minimum
from hornbeam._model.markers import LEAF

AXIS, CUT, FLIP, SIZE, PLAN_FIELDS = range(5)
"""A row goes right if its code is above the cut, and the other way if that bit of `FLIP` is set.

So bit 0 sends blanks right, and with `NO_CUT` the bits are a set of categories.
`SIZE` counts the nodes of the subtree.
"""
NO_CUT = (1 << 31) - 1

Plan = NDArray[np.int64]
PlanSplit = tuple[int, int, int]
"""The axis, cut and flip of one split."""

ONE_LEAF: Plan = np.array([[LEAF, 0, 0, 1]], np.int64)


@inline
def goes_right(code: int, cut: int, flip: int) -> int:
    return (code > cut) ^ (flip >> minimum(code, 31) & 1)


def sides_of(codes: NDArray[Any], cut: int, flip: int) -> NDArray[np.bool_]:
    """`goes_right` for an array of codes."""
    return (codes > cut) ^ (flip >> np.minimum(codes, 31) & 1 > 0) if flip else codes > cut


def joined(split: PlanSplit, left: Plan, right: Plan) -> Plan:
    return np.concatenate(([(*split, 1 + len(left) + len(right))], left, right))


def parts_of(plan: Plan) -> tuple[PlanSplit, Plan, Plan]:
    """What `joined` was given."""
    middle = 1 + plan.item(1, SIZE)
    axis, cut, flip, _ = plan[0].tolist()
    return (axis, cut, flip), plan[1:middle], plan[middle:]


def count_leaves(plan: Plan) -> int:
    return (len(plan) + 1) // 2
