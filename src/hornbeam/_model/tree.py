"""The arrays of one fitted tree: binary or multiway, CART, ID3 or C4.5."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._model.markers import LEAF as LEAF
from hornbeam._model.markers import NO_BRANCH as NO_BRANCH
from hornbeam._model.markers import NO_COUNTS as NO_COUNTS
from hornbeam._model.markers import UNLISTED as UNLISTED

Positions = NDArray[np.integer[Any]]


class Field(NamedTuple):
    """An array of `Tree` that has one item for each node."""

    dtype: type
    at_leaves: float | None = None
    """What a leaf holds, if the field describes a split. None for a statistic of every node."""
    is_optional: bool = False
    """Whether the tree holds None in place of an array of zeros."""


FIELDS = {
    "rows": Field(np.int32),
    "weight": Field(np.float64),
    "impurity": Field(np.float64),
    "column": Field(np.int32, at_leaves=LEAF),
    "threshold": Field(np.float64, at_leaves=np.nan),
    "blank_branch": Field(np.int8, at_leaves=NO_BRANCH),  # A multiway tree needs int32.
    "is_constrained": Field(np.bool_, is_optional=True),
    "decision": Field(np.int32, is_optional=True),
    "is_overruled": Field(np.bool_, is_optional=True),
}
"""Whatever is listed here is carried through pruning, splitting up, joining and storing."""


class Groups(NamedTuple):
    """The branch that each category takes, for the splits on unordered categories.

    Node `i` owns `code[start[i]:start[i + 1]]`, in rising order, and the same slice of `branch`.
    """

    start: NDArray[np.int64]
    code: NDArray[np.int32]
    branch: NDArray[np.int32]


class Shares(NamedTuple):
    """The class shares of every node, without the zeros.

    Node `i` owns `label[start[i]:start[i + 1]]`, in any order, and the same slice of `share`.
    With several outputs, the labels of each output follow those of the one before.
    """

    start: Positions
    label: Positions
    share: NDArray[np.float64]
    width: int

    def owners(self) -> NDArray[np.intp]:
        """The node that owns each share."""
        return np.arange(len(self.start) - 1).repeat(np.diff(self.start))


@dataclass(frozen=True, eq=False)
class Tree:
    """A tree in preorder: node 0 is the root and node `i` has descendants `i + 1` to `end[i] - 1`.

    A node's children are its branches 0, 1, and so on. A row takes a branch by these rules:

    - At a threshold split, branch 0 if its cell is at most `threshold`, else branch 1. An infinite
      threshold therefore parts the known cells from the blanks.
    - At a split on unordered categories, the branch that `groups` lists for its category.
    - A blank takes `blank_branch`. In CART so does a category that is not listed, unless the split
      lists the code `UNLISTED` for those.
    - A row left with no branch stops at the node in ID3. In C4.5 it goes down every branch, in
      proportion to their weights.
    """

    end: NDArray[np.int32]
    column: NDArray[np.int32]
    """`LEAF` at a node that has no split."""
    threshold: NDArray[np.float64]
    """NaN at leaves and at splits on unordered categories."""
    blank_branch: NDArray[np.signedinteger[Any]]
    rows: NDArray[np.int32]
    """How many training rows reached each node."""
    weight: NDArray[np.float64]
    impurity: NDArray[np.float64]
    node_values: NDArray[np.float64] | Shares
    """For regression, one row per node and one column per output. Read it through `values`."""
    groups: Groups | None = None
    counts: NDArray[np.int32] | None = field(default_factory=lambda: NO_COUNTS)
    """For each share below 1 at a leaf, the training rows of that class. Read it through `Nodes`.

    Empty if each is the share times the leaf's rows, and None if they are unknown.
    """
    is_constrained: NDArray[np.bool_] | None = None
    """The nodes whose value a monotonic constraint changed; None if there is no such node."""
    decision: NDArray[np.int32] | None = None
    """0 where a node answers with its likeliest class, else 1 + the position of its answer.

    None if all are 0. Read it through `predictions_of`. A forest takes no notice of it.
    """
    is_overruled: NDArray[np.bool_] | None = None
    """The leaves whose answer was set by hand; None if there is no such leaf."""
    target_unit: float = 1.0
    """`impurity` is that of y divided by this, which is 1 unless that would leave float64."""

    @property
    def n_nodes(self) -> int:
        return len(self.end)

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.is_leaf))

    @property
    def sizes(self) -> NDArray[np.int32]:
        """The number of nodes in each node's subtree."""
        return np.subtract(self.end, np.arange(self.n_nodes, dtype=np.int32))

    @property
    def is_leaf(self) -> NDArray[np.bool_]:
        return self.column == LEAF

    @property
    def splits(self) -> NDArray[np.intp]:
        """The nodes that are not leaves."""
        return np.flatnonzero(self.column != LEAF)

    @property
    def losses(self) -> NDArray[np.float64]:
        """Each node's impurity, times its share of the weight."""
        return self.weight / self.weight[0] * self.impurity

    @cached_property
    def depth(self) -> int:
        return int(self.depths().max())

    def children(self, node: int) -> Iterator[int]:
        child, stop = node + 1, self.end.item(node)
        while child < stop:
            yield child
            child = self.end.item(child)

    def depths(self) -> NDArray[np.intp]:
        """The number of splits above each node."""
        closed = np.bincount(self.end, minlength=self.n_nodes + 1)[:-1].cumsum()
        return np.arange(self.n_nodes) - closed

    def parents(self) -> NDArray[np.intp]:
        """The parent of each node; -1 for the root."""
        # Sorted by depth, a level lists its nodes in runs of siblings. A run opens with the node
        # that directly follows its parent in preorder.
        depths = self.depths()
        order = np.argsort(depths, kind="stable")
        opens = np.diff(depths, prepend=-1)[order] > 0
        parents = np.empty(self.n_nodes, np.intp)
        parents[order] = order[opens][opens.cumsum() - 1] - 1
        return parents

    def value(self, node: int) -> NDArray[np.float64]:
        if not isinstance(self.node_values, Shares):
            return self.node_values[node].copy()
        start, label, share, width = self.node_values
        dense, own = np.zeros(width), slice(start[node], start[node + 1])
        dense[label[own]] = share[own]
        return dense

    def values(self, nodes: Positions | None = None) -> NDArray[np.float64]:
        """One row for each of `nodes` (default: all) with its means or its class shares."""
        if not isinstance(self.node_values, Shares):
            return self.node_values if nodes is None else self.node_values.take(nodes, axis=0)
        start, label, share, width = self.node_values
        if nodes is None:
            dense = np.zeros((self.n_nodes, width))
            dense[np.arange(self.n_nodes).repeat(start[1:] - start[:-1]), label] = share
            return dense
        if 2 * len(nodes) > self.n_nodes:
            return self.values().take(nodes, axis=0)
        entries, lengths = entries_of(start, nodes)
        dense = np.zeros((len(nodes), width))
        dense[np.arange(len(nodes)).repeat(lengths), label[entries]] = share[entries]
        return dense

    def take(
        self,
        nodes: Positions | slice,
        end: NDArray[np.int32],
        counts: NDArray[np.int32] | None,
        new_leaves: NDArray[np.bool_] | None = None,
    ) -> "Tree":
        """A tree of some of the nodes. Those of them in the mask `new_leaves` lose their splits.

        `end` and `counts` are the new tree's. A slice gives views of the arrays.
        """
        arrays: dict[str, Any] = {}
        for name, (_, at_leaves, is_optional) in FIELDS.items():
            if (array := getattr(self, name)) is not None:
                array = array[nodes]
                if new_leaves is not None and at_leaves is not None:
                    array = np.where(new_leaves, at_leaves, array)
                arrays[name] = none_unless_any(array) if is_optional else array
        values = self.node_values
        groups = self.groups and take_lists(self.groups, nodes, new_leaves)
        return Tree(
            end=end,
            node_values=take_lists(values, nodes) if isinstance(values, Shares) else values[nodes],
            groups=groups if groups and len(groups.code) else None,
            counts=counts,
            target_unit=self.target_unit,
            **arrays,
        )

    @staticmethod
    def concatenate(trees: Sequence["Tree"]) -> "Tree":
        """Trees laid end to end, as one with several roots. Not for `counts` or `target_unit`."""
        if len(trees) == 1:
            return trees[0]
        sizes = [tree.n_nodes for tree in trees]
        arrays: dict[str, Any] = {}
        for name, (dtype, _, is_optional) in FIELDS.items():
            parts = [getattr(tree, name) for tree in trees]
            if is_optional:
                if all(part is None for part in parts):
                    continue
                pairs = zip(parts, sizes, strict=True)
                parts = [np.zeros(size, dtype) if part is None else part for part, size in pairs]
            arrays[name] = np.concatenate(parts)
        if any(tree.groups for tree in trees):
            arrays["groups"] = _join_lists([t.groups or _no_groups(t.n_nodes) for t in trees])
        values: list[Any] = [tree.node_values for tree in trees]
        join = _join_lists if isinstance(values[0], Shares) else np.concatenate
        end = _join_shifted([tree.end for tree in trees], sizes)
        return Tree(end=end, node_values=join(values), counts=None, **arrays)


def new_tree(end: Positions, node_values: NDArray[np.float64] | Shares, **arrays: Any) -> Tree:
    """A tree from `FIELDS` in preorder, of any number types. Splits at leaves are ignored."""
    is_leaf = end == np.arange(1, len(end) + 1)
    for name, array in arrays.items():
        dtype, at_leaves, _ = FIELDS[name]
        array = array if at_leaves is None else np.where(is_leaf, at_leaves, array)
        arrays[name] = np.ascontiguousarray(array, dtype)
    return Tree(end=end.astype(np.int32, copy=False), node_values=node_values, **arrays)


def take_lists(
    lists: Any, nodes: Positions | slice, emptied: NDArray[np.bool_] | None = None
) -> Any:
    """The `Groups` or `Shares` of some nodes. Those of them in the mask `emptied` own nothing."""
    if isinstance(nodes, slice):
        assert emptied is None
        start = lists.start[nodes.start : nodes.stop + 1]
        entries: Any = slice(start[0], start[-1])
        start = start - start[0]
    elif emptied is None:
        entries, lengths = entries_of(lists.start, nodes)
        start = starts_of(lengths)
    else:
        lengths = np.zeros(len(nodes), np.intp)
        entries, lengths[~emptied] = entries_of(lists.start, nodes[~emptied])
        start = starts_of(lengths)
    return lists._make((start, lists[1][entries], lists[2][entries], *lists[3:]))


def _join_lists(parts: Sequence[Any]) -> Any:
    starts, keys, items, *_ = zip(*parts, strict=True)
    start = _join_shifted([starts[0], *(each[1:] for each in starts[1:])], [*map(len, keys)])
    return parts[0]._make((start, np.concatenate(keys), np.concatenate(items), *parts[0][3:]))


def _join_shifted(parts: Sequence[NDArray[Any]], sizes: Sequence[int]) -> NDArray[Any]:
    """Join arrays of positions, each of which points into a run of so many items."""
    shifts = accumulate(sizes, initial=0)
    return np.concatenate([part + shift for part, shift in zip(parts, shifts, strict=False)])


def _no_groups(n_nodes: int) -> Groups:
    return Groups(np.zeros(n_nodes + 1, np.int64), np.empty(0, np.int32), np.empty(0, np.int32))


def starts_of(lengths: NDArray[Any]) -> NDArray[np.int64]:
    """The `start` of `Groups` or `Shares` whose nodes own so many entries each."""
    start = np.zeros(len(lengths) + 1, np.int64)
    start[1:] = lengths
    return np.cumsum(start, out=start)


def entries_of(start: Positions, nodes: Positions) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The positions that `nodes` own in `Groups` or `Shares`, and how many each owns."""
    first = start[nodes].astype(np.intp)
    lengths = start[nodes + 1] - first
    shifts = (first - lengths.cumsum() + lengths).repeat(lengths)
    return shifts + np.arange(len(shifts)), lengths


def none_unless_any(array: NDArray[Any]) -> NDArray[Any] | None:
    return array if len(array) and array.any() else None


def shares_from_dense(dense: NDArray[np.float64]) -> Shares:
    """Store a matrix of class shares that has one row per node."""
    node, label = np.nonzero(dense)
    start = np.searchsorted(node, np.arange(len(dense) + 1))
    return Shares(start, label.astype(np.int32), dense[node, label], dense.shape[1])
