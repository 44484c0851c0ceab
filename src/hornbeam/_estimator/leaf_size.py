"""When a tree that sizes itself needs large leaves, as with `min_samples_leaf="auto"`.

Cutting off one outlier, or two rows of a rare class, can gain more than a real split. Pruning then
removes the real split first, and no tree on the path is good. Large leaves prevent such cuts, but
they would blur a small group that truly differs, so the unlimited tree decides.
"""

from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._model.tree import Tree

# These were chosen on the tables of benchmarks/self_pruning.py.
_LEAST_ROWS = 100
"""In a smaller table, real groups are as small as outliers."""
_RARE_ROWS = 3
_OUTLIER_ROWS = 2
_LEAST_SHARE_OF_GAIN = 1 / 4
_GROUP_ROWS = 12
"""A group stands out if its gain times its rows exceeds so many times any outlier's gain."""
_LEAST_GROUP_GAIN = 40
"""In rows of average impurity. Chance groups gain less."""


def large_leaf(y: NDArray[Any], is_classes: bool) -> int:
    """The rows that a leaf needs to hold a few of the rarest class, or of the target's tail.

    `y` is that of the rows that have any weight, with a column for each output.
    """
    if len(y) < _LEAST_ROWS:
        return 1
    most = isqrt(len(y))
    if not is_classes:
        rarity = max(map(_kurtosis, y.T))
    else:
        counts = np.bincount(y[:, 0])
        counts = counts[counts > 0]
        rarity = len(y) / counts.min()
        most = 2 * most // max(len(counts) - 1, 1) ** 2  # Many classes need small leaves.
    return max(min(int(_RARE_ROWS * rarity), most), 1)


def _kurtosis(values: NDArray[np.float64]) -> float:
    """About n if one value in n lies far out, and 3 for a normal distribution."""
    if not (span := np.ptp(values)):
        return 0
    values = values / span
    squares = np.square(values - values.mean())
    return float(np.square(squares).mean() / squares.mean() ** 2)


def chases_outliers(tree: Tree, leaf_rows: int) -> bool:
    """Whether much of a tree's gain is from outliers, and no group under `leaf_rows` stands out."""
    splits, loss = tree.splits, tree.losses
    left, right = splits + 1, tree.end[splits + 1]
    cut_off = np.where(tree.rows[left] < tree.rows[right], left, right)
    rows = tree.rows[cut_off]
    gains = loss[splits] - loss[left] - loss[right]
    of_outliers = gains[rows <= _OUTLIER_ROWS]
    if not of_outliers.sum() > _LEAST_SHARE_OF_GAIN * abs(gains.sum()):
        return False
    # Rows that are cut off only for an outlier among them differ more than they gain.
    is_group = (rows > _OUTLIER_ROWS) & (rows < leaf_rows) & (gains > loss[cut_off])
    is_group &= gains > _LEAST_GROUP_GAIN * loss[0] / tree.rows[0]
    return not np.any(is_group & (gains * rows > _GROUP_ROWS * of_outliers.max()))
