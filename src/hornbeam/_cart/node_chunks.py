"""Joins the chunks of nodes that growers wrote into a `Tree`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.grow.finishing import link_nodes, running_totals
from hornbeam._cart.grow.output import MOST_NODES, NodeChunk
from hornbeam._cart.orders.listing import list_categories
from hornbeam._cart.workspace import Workspace
from hornbeam._model.batches import counts_of_each_tree, roots_of
from hornbeam._model.tree import (
    FIELDS,
    Groups,
    Shares,
    Tree,
    entries_of,
    none_unless_any,
    starts_of,
)
from hornbeam._threads import run_in_threads


def join(chunks: list[NodeChunk], space: Workspace, n_threads: int = 1) -> Tree:
    """Make the tree, or several end to end. The chunks are emptied, to free their memory."""
    target, weight_unit = space.training.target, space.weight_unit
    is_best_first = space.training.settings.max_leaves is not None
    if not is_best_first:
        chunks.sort(key=lambda chunk: (chunk["start"][0], -chunk["rows"][0]))
    nodes = chunks.pop() if len(chunks) == 1 else _concatenated(chunks, n_threads)
    values: Any = nodes["values"].reshape(-1, target.n_outputs) if target.classes is None else None
    if values is None:
        values = Shares(
            running_totals(nodes["value_count"]), nodes["labels"], nodes["values"], target.width
        )
    groups = None
    if len(nodes["group_codes"]):
        groups = Groups(
            running_totals(nodes["group_count"]), nodes["group_codes"], nodes["group_sides"]
        )
    arrays: dict[str, Any] = {
        name: none_unless_any(nodes[name]) if field.is_optional else nodes[name]
        for name, field in FIELDS.items()
        if name in nodes
    }
    tree = Tree(
        end=np.empty(0, np.int32),  # Known once the nodes are in preorder.
        node_values=values,
        groups=groups,
        counts=nodes["counts"],
        target_unit=space.target_unit,
        **arrays,
    )
    if is_best_first:
        tree = _in_preorder(tree, nodes)
    end, groups = link_nodes(tree.column, tree.weight, tree.blank_branch), tree.groups
    if groups and space.training.category_codes:
        splits = tree.column, tree.threshold, tree.blank_branch
        groups = Groups(*list_categories(space.orders, end, *splits, groups))
    weight = tree.weight if weight_unit == 1 else tree.weight * weight_unit
    return replace(tree, end=end, groups=groups, weight=weight)


def separate(joined: Tree) -> Iterator[Tree]:
    """The trees that lie end to end in `joined`."""
    if joined.end[0] == joined.n_nodes:
        yield joined
        return
    assert joined.counts is not None
    counts = np.split(joined.counts, np.cumsum(counts_of_each_tree(joined))[:-1])
    for (first, stop), own in zip(pairwise(roots_of(joined.sizes)), counts, strict=True):
        yield joined.take(slice(first, stop), joined.end[first:stop] - first, own)


def _concatenated(chunks: list[NodeChunk], n_threads: int) -> NodeChunk:
    is_large = sum(len(chunk["start"]) for chunk in chunks) > MOST_NODES
    names = list(chunks[0])

    def concatenate(name: str) -> NDArray[Any]:
        return np.concatenate([chunk.pop(name) for chunk in chunks])

    arrays = run_in_threads(concatenate, names, n_threads if is_large else 1)
    return dict(zip(names, arrays, strict=True))


def _in_preorder(tree: Tree, grown: NodeChunk) -> Tree:
    """Sort nodes grown best first, and undo the splits whose turn never came."""
    order = np.lexsort((-grown["rows"], grown["start"]))
    start, counts = grown["start"][order], grown["counts"]
    is_leaf = np.append(start[1:] != start[:-1], True)
    if len(counts):
        count_start = starts_of(grown["values"] < 1)[starts_of(grown["value_count"])]
        counts = counts[entries_of(count_start, order[is_leaf])[0]]
    return tree.take(order, tree.end, counts, is_leaf)
