"""What a node answers: its value, its likeliest class, or the class that was decided for it."""

from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.schema import Target
from hornbeam._model.tree import Positions, Shares, Tree, none_unless_any, take_lists


def predictions_of(tree: Tree, target: Target, nodes: Positions | None = None) -> NDArray[Any]:
    """The value of each of `nodes` (default: all), or its class's position. A column per output."""
    if not isinstance(tree.node_values, Shares):
        return tree.values(nodes)
    assert target.classes is not None
    shares = tree.node_values if nodes is None else take_lists(tree.node_values, nodes)
    labels = _likeliest(shares, [*map(len, target.classes)])
    if tree.decision is not None:
        decision = tree.decision if nodes is None else tree.decision[nodes]
        labels[:, 0] = np.where(decision > 0, decision - 1, labels[:, 0])
    return labels


def with_decisions(tree: Tree, labels: Positions) -> Tree:
    """A classifier of one output whose nodes answer with the classes at these positions."""
    assert isinstance(tree.node_values, Shares)
    likeliest = _likeliest(tree.node_values, [tree.node_values.width])[:, 0]
    decision = np.where(labels == likeliest, 0, labels + 1).astype(np.int32)
    return replace(tree, decision=none_unless_any(decision))


def decided_leaves(tree: Tree) -> NDArray[np.intp]:
    """The leaves whose answer cannot be read from their shares."""
    if tree.decision is None:
        return np.empty(0, np.intp)
    return np.flatnonzero((tree.decision > 0) & tree.is_leaf)


def _likeliest(shares: Shares, n_classes: list[int]) -> NDArray[np.int32]:
    """For each node and output, the first of the classes that have the greatest share."""
    start, label, share, width = shares
    first, lengths = start[:-1].astype(np.intp), np.diff(start)
    label = label.astype(np.int32)
    outputs = []
    for low, high in pairwise(accumulate(n_classes, initial=0)):
        own = np.where((low <= label) & (label < high), share, 0)
        is_greatest = own == np.maximum.reduceat(own, first).repeat(lengths)
        outputs.append(np.minimum.reduceat(np.where(is_greatest, label, width), first) - low)
    return np.stack(outputs, axis=1)
