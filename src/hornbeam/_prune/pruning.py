"""Smaller trees from a grown one, without the data."""

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.schema import Target
from hornbeam._model.counts import counts_after_cut
from hornbeam._model.decisions import predictions_of
from hornbeam._model.tree import LEAF, Tree
from hornbeam._numerics.tolerance import reaches
from hornbeam._prune.limits import Limits, stops_within
from hornbeam._prune.links import links_of


def cut(tree: Tree, new_leaves: NDArray[np.bool_]) -> Tree:
    """The tree without the descendants of the nodes in a mask, numbered afresh in preorder."""
    if not np.any(new_leaves & ~tree.is_leaf):
        return tree
    # A node is dropped if a new leaf before it has descendants that reach past it.
    reach = np.maximum.accumulate(np.where(new_leaves, tree.end, 0))
    is_kept = np.append(True, reach[:-1] <= np.arange(1, tree.n_nodes))
    kept = np.flatnonzero(is_kept)
    is_leaf = new_leaves[kept] | (tree.column[kept] == LEAF)
    end = is_kept.cumsum(dtype=np.int32)[tree.end[kept] - 1]
    return tree.take(kept, end, counts_after_cut(tree, kept[is_leaf]), is_leaf)


def prune_by_alpha(tree: Tree, alpha: float) -> Tree:
    """The smallest subtree of least impurity + `alpha` x leaves. An alpha of 0 prunes nothing."""
    if alpha == 0:
        return tree
    return cut(tree, np.asarray(reaches(alpha, links_of(tree).alpha)))  # type: ignore[arg-type]


def pruning_path(tree: Tree) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each step's alpha and the leaves' impurity after it, from the whole tree to its root.

    A step removes one weakest link. Links that tie in different branches take a step each, from
    left to right, and all show the greatest of their alphas.
    """
    links = links_of(tree)
    steps = np.flatnonzero(links.size)
    steps = steps[np.argsort(links.alpha[steps])]
    alphas = links.alpha[steps]
    ends_tie = np.ones(len(steps), bool)
    ends_tie[:-1] = np.logical_not(reaches(alphas[:-1], alphas[1:]))  # type: ignore[arg-type]
    tie = ends_tie.cumsum() - ends_tie
    steps = np.sort(tie << 32 | steps) & 0xFFFFFFFF
    losses = np.append(links.loss[tree.is_leaf].sum(), links.saving[steps]).cumsum()
    return np.append(0.0, alphas[ends_tie][tie]), losses / links.weight[0]


def within_limits(tree: Tree, limits: Limits) -> Tree:
    """The tree that growing with these limits would have given."""
    stops, _ = stops_within(tree, [limits], np.flatnonzero(tree.is_leaf))
    new_leaves = np.zeros(tree.n_nodes, bool)
    new_leaves[stops[0]] = True
    return cut(tree, new_leaves)


def merge_alike(tree: Tree, target: Target) -> Tree:
    """The tree without the splits under which every node predicts the same classes."""
    labels = predictions_of(tree, target)
    changes = np.append(0, (labels[1:] != labels[:-1]).any(axis=1).cumsum())
    return cut(tree, changes[tree.end - 1] == changes)
