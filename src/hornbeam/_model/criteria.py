"""The properties of each split criterion. Its kernels are in `_cart/criteria`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class CriterionTraits(NamedTuple):
    """What code outside a criterion's kernels needs to know about it."""

    formula: Callable[..., Any]
    """For trees that no kernel grew. Of rows of class shares, it is their impurity. Of targets and
    the values of their nodes, it is the loss of each target.
    """
    is_for_classes: bool = False
    aliases: tuple[str, ...] = ()
    """Other names that the `criterion` parameter takes for it."""
    uses_medians: bool = False
    """Whether a node predicts a median. That takes the targets' order, and not only their sums."""
    is_for_counts: bool = False
    """Whether targets must not be negative, and are taken to vary as much as their mean."""
    power: int = 1
    """Impurity is in the target's unit to this power."""
    deviation_name: str = ""
    """What the views call the typical distance of a node's targets from its value."""


def _gini(shares: Any) -> Any:
    return (shares * (1 - shares)).sum(axis=1)


def _entropy(shares: Any) -> Any:
    return 0.0 - (shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=1)


def _half_deviance(y: Any, mean: Any) -> Any:
    ratio = np.divide(y, mean, out=np.ones(len(y)), where=y > 0)
    return np.maximum(y * np.log(ratio) - (y - mean), 0)


CRITERIA = {
    "gini": CriterionTraits(_gini, is_for_classes=True),
    "entropy": CriterionTraits(_entropy, is_for_classes=True, aliases=("log_loss",)),
    "squared_error": CriterionTraits(
        lambda y, mean: np.square(y - mean),
        aliases=("mse", "friedman_mse"),
        power=2,
        deviation_name="standard deviation",
    ),
    "absolute_error": CriterionTraits(
        lambda y, median: abs(y - median),
        aliases=("mae",),
        uses_medians=True,
        deviation_name="mean absolute deviation",
    ),
    "poisson": CriterionTraits(
        _half_deviance, is_for_counts=True, deviation_name="approximate standard deviation"
    ),
}
"""By the name that a model stores."""


def criterion_names(classify: bool) -> dict[str, str]:
    """Each name that a classifier or a regressor takes, and the key of `CRITERIA` that it means."""
    own = {name: name for name, traits in CRITERIA.items() if traits.is_for_classes == classify}
    return own | {alias: name for name in own for alias in CRITERIA[name].aliases}
