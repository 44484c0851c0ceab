"""Smaller models from a fitted one, without the data."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._estimator.out_of_bag import OUT_OF_BAG
from hornbeam._model.model import Model, model_of
from hornbeam._prune.limits import UNLIMITED, Limits
from hornbeam._prune.pruning import cut, merge_alike, within_limits
from hornbeam._views.arguments import check_count


def prune(
    model: Any,
    *,
    ccp_alpha: float | None = None,
    max_depth: int | None = None,
    max_leaf_nodes: int | None = None,
    nodes: Iterable[int] = (),
    merge_same_class: bool = False,
) -> Any:
    """A new fitted model with fewer nodes. `model`, a tree or a forest, stays as it is.

    The steps are taken in this order: `nodes`, `max_depth`, `max_leaf_nodes`, `ccp_alpha`,
    `merge_same_class`. A CART model that was grown without `ccp_alpha` and `max_leaf_nodes` becomes
    the one that fitting with the three limits would give.

    Parameters
    ----------
    ccp_alpha : float, optional
        Remove the splits that save no more impurity than this for each leaf that they add.
    max_depth : int, optional
        The most splits between the root and a leaf.
    max_leaf_nodes : int, optional
        Keep the splits that best-first growth makes before it has more leaves than this.
    nodes : list of int
        Nodes of a single tree to turn into leaves, numbered as in `model.nodes_`.
    merge_same_class : bool
        Remove the splits under which every leaf predicts the same class.
    """
    grown = model_of(model)
    limits = _checked_limits(ccp_alpha, max_depth, max_leaf_nodes)
    if merge_same_class and grown.target.classes is None:
        raise ValueError("merge_same_class needs a classifier: a regressor has no classes.")
    trees: Iterable[Any] = grown.trees
    if chosen := list(nodes) if isinstance(nodes, Iterable) else [nodes]:
        trees = [cut(grown.trees[0], _mask_of(chosen, grown))]
    if limits != Limits():
        trees = (within_limits(tree, limits) for tree in trees)
    if merge_same_class:
        trees = (merge_alike(tree, grown.target) for tree in trees)
    pruned = model._without_search()
    for name in OUT_OF_BAG:  # Only the data could bring these up to date.
        vars(pruned).pop(name, None)
    if grown.algorithm == "cart":
        _tighten(pruned, limits)
    pruned._adopt(replace(grown, trees=tuple(trees)))
    return pruned


def _checked_limits(ccp_alpha: Any, max_depth: Any, max_leaf_nodes: Any) -> Limits:
    check_count("max_depth", max_depth)
    check_count("max_leaf_nodes", max_leaf_nodes, least=1)
    if ccp_alpha is not None and not (isinstance(ccp_alpha, Real) and float(ccp_alpha) >= 0):
        raise ValueError(f"ccp_alpha must be None or a number of at least 0, not {ccp_alpha!r}.")
    return Limits(
        max_depth=UNLIMITED if max_depth is None else min(int(max_depth), UNLIMITED),
        max_leaf_nodes=min(int(max_leaf_nodes or UNLIMITED), UNLIMITED),
        ccp_alpha=float(ccp_alpha or 0),
    )


def _mask_of(nodes: list[Any], model: Model) -> NDArray[np.bool_]:
    if model.is_forest:
        raise ValueError("nodes are numbered within one tree: prune one of estimators_ instead.")
    mask = np.zeros(model.trees[0].n_nodes, bool)
    for node in nodes:
        if not isinstance(node, Integral) or isinstance(node, bool):
            raise TypeError(f"nodes must be the numbers of nodes, not {node!r}.")
        if not 0 <= int(node) < len(mask):
            raise ValueError(f"There is no node {node}: the tree has nodes 0 to {len(mask) - 1}.")
        mask[int(node)] = True
    return mask


def _tighten(estimator: Any, limits: Limits) -> None:
    """Show the limits in the parameters, where `fit` would accept them."""
    if 1 <= limits.max_depth < (estimator.max_depth or UNLIMITED):
        estimator.max_depth = limits.max_depth
    if 2 <= limits.max_leaf_nodes < (estimator.max_leaf_nodes or UNLIMITED):
        estimator.max_leaf_nodes = limits.max_leaf_nodes
    if estimator.ccp_alpha < limits.ccp_alpha < np.inf:
        estimator.ccp_alpha = limits.ccp_alpha
