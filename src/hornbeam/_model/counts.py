"""How many training rows of each class reached a node, whatever their weights.

A tree stores only the counts that cannot be derived. With equal weights and no constraint, a count
is a share times the rows. A pure leaf's count is its rows, and a split's is the sum of its leaves'.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._model.tree import NO_COUNTS, Positions, Shares, Tree, entries_of


def listed_entries(shares: Shares, is_listed: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which shares have a count in `Tree.counts`, given which nodes are leaves."""
    return is_listed.repeat(np.diff(shares.start)) & (shares.share < 1)


def divides_rows(tree: Tree) -> bool:
    """Whether C4.5 sent parts of a training row down several branches."""
    return bool(tree.rows[tree.is_leaf].sum() > tree.rows[0])


def weights_follow_rows(tree: Tree) -> bool:
    """Whether every node weighs the same for each of its rows."""
    rows = tree.weight / tree.weight[0] * tree.rows[0]
    return bool((abs(rows - tree.rows) <= 1e-12 * tree.rows).all())


def shares_tell_counts(tree: Tree) -> bool:
    """Whether the shares of every node, and not only of the leaves, are shares of its rows."""
    if tree.counts is None or len(tree.counts):
        return False
    return weights_follow_rows(tree) or divides_rows(tree)


class ClassCounts:
    """How much of each class lies below each node of a tree. A look-up takes log time."""

    def __init__(
        self, tree: Tree, leaves: Positions, labels: Positions, amounts: NDArray[Any] | None = None
    ) -> None:
        """From some rows: the leaf and the class of each, and what it counts for if not 1."""
        assert isinstance(tree.node_values, Shares)
        self.shares, self.end = tree.node_values, tree.end
        # Sorted by class and then by leaf, the rows of a class in any subtree form one run.
        keys = _keys(labels, leaves).ravel()
        self.keys = np.sort(keys)
        self.totals = None if amounts is None else np.append(0, amounts[keys.argsort()].cumsum())

    def of(self, entries: Positions, nodes: Positions) -> NDArray[Any]:
        """The count of each of some shares, given the node that owns each."""
        runs = self.keys.searchsorted(_keys(self.shares.label[entries], [nodes, self.end[nodes]]))
        first, stop = runs if self.totals is None else self.totals[runs]
        return stop - first

    def dense(self, nodes: Positions) -> NDArray[np.int64]:
        """A row for each of `nodes`, laid out like `Tree.values`."""
        entries, lengths = entries_of(self.shares.start, nodes)
        dense = np.zeros((len(nodes), self.shares.width), np.int64)
        places = np.arange(len(nodes)).repeat(lengths), self.shares.label[entries]
        dense[places] = self.of(entries, nodes.repeat(lengths))
        return dense


def _keys(labels: Positions, nodes: Any) -> NDArray[np.int64]:
    return labels.astype(np.int64) << 32 | nodes


def training_counts(tree: Tree) -> ClassCounts:
    """Those of a tree that has `counts`, and whose rows are whole."""
    shares = tree.node_values
    assert isinstance(shares, Shares)
    assert tree.counts is not None
    entries, leaves = _entries_and_owners(shares, np.flatnonzero(tree.is_leaf))
    counts = np.rint(shares.share[entries] * tree.rows[leaves]).astype(np.int64)
    if len(tree.counts):
        counts[shares.share[entries] < 1] = tree.counts
    return ClassCounts(tree, leaves, shares.label[entries], counts)


def _entries_and_owners(shares: Shares, nodes: Positions) -> tuple[Positions, Positions]:
    entries, lengths = entries_of(shares.start, nodes)
    return entries, nodes.repeat(lengths)


def counts_after_cut(tree: Tree, leaves: Positions) -> NDArray[np.int32] | None:
    """The `counts` of the tree once it is cut back to these leaves."""
    if not isinstance(tree.node_values, Shares) or tree.counts is None or shares_tell_counts(tree):
        return tree.counts
    entries, owners = _entries_and_owners(tree.node_values, leaves)
    is_mixed = tree.node_values.share[entries] < 1
    return training_counts(tree).of(entries[is_mixed], owners[is_mixed]).astype(np.int32)


def with_counted_rows(tree: Tree, leaves: Positions, labels: Positions) -> Tree:
    """The tree with its `counts`, from the leaf of each training row.

    `labels` has a row for each output, with the classes numbered as in `Shares`.
    """
    assert isinstance(tree.node_values, Shares)
    entries, owners = _entries_and_owners(tree.node_values, np.flatnonzero(tree.is_leaf))
    counts = ClassCounts(tree, leaves, labels).of(entries, owners)
    is_listed = tree.node_values.share[entries] < 1
    if counts.sum() < labels.size or (counts != tree.rows[owners])[~is_listed].any():
        return replace(tree, counts=None)  # Beside far lighter rows, a share has rounded to 1.
    return replace(tree, counts=counts[is_listed].astype(np.int32))


def with_evident_counts(tree: Tree, monotonic_cst: Any) -> Tree:
    """A tree that came without counts, given them if its own numbers leave no doubt."""
    if not isinstance(tree.node_values, Shares):
        return tree
    is_evident = monotonic_cst is None and _shares_are_of_rows(tree, tree.node_values)
    return replace(tree, counts=NO_COUNTS if is_evident else None)


def _shares_are_of_rows(tree: Tree, shares: Shares) -> bool:
    if divides_rows(tree):
        # A row that goes down one branch adds its whole weight there.
        return tree.weight[0] == tree.rows[0] and bool((tree.weight <= tree.rows + 1e-6).all())
    if not listed_entries(shares, tree.is_leaf & (tree.rows > 0)).any():
        return True
    # Balanced classes also weigh 1 a row, but only where they are mixed as in the root.
    if np.ptp(tree.impurity) < 1e-9 or (tree.weight != tree.rows).any():
        return False
    counts = shares.share * tree.rows.repeat(np.diff(shares.start))
    return bool((abs(counts - np.rint(counts)) < 1e-6).all())
