"""Cost-complexity pruning: the alpha at which each split goes, in one pass up the tree.

A link is a group of splits that go together: one split, and those below it that are too strong to
go first. Its alpha is the loss that it saves for each leaf that it adds. Going up, a split absorbs
the strongest links below it until it is stronger than all that are left. A link is absorbed only
once, so the pass takes n log n.
"""

import numpy as np

from hornbeam._engine.jit import Array, Record, entry, kernel, record
from hornbeam._engine.prune.heaps import EMPTY, Heaps, empty_heaps
from hornbeam._engine.tolerance import impurity_decrease, reaches


@kernel
def decrease_at(end: Array, loss: Array, node: int) -> float:
    """The loss that a node's split saves."""
    below = 0.0
    child = node + 1
    while child < end[node]:
        below += loss[child]
        child = int(end[child])
    return impurity_decrease(loss[node], below, 0.0)


@record
class Links(Record):
    """The links of a tree in preorder."""

    end: Array
    loss: Array
    root_weight: float
    heaps: Heaps
    alpha: Array
    """The least `ccp_alpha` that removes each split."""
    saving: Array
    size: Array
    """How many leaves the link at a split adds; 0 if the split belongs to a link higher up."""

    def load(self, end: Array, weight: Array, impurity: Array) -> None:
        self.end = np.ascontiguousarray(end, np.int32)
        self.loss, self.root_weight = weight * impurity, float(weight[0])

    @kernel
    def measure(self, splits: Array) -> None:
        """Fill in the links of the tree that splits only where `splits` is set."""
        end = self.end
        for node in range(len(end) - 1, -1, -1):
            if splits[node]:
                self._join(splits, node)
        for node in range(len(end)):
            child = node + 1
            while splits[node] and child < end[node]:
                if splits[child] and self.size[child] == 0:
                    self.alpha[child] = self.alpha[node]
                child = int(end[child])

    @kernel
    def _join(self, splits: Array, node: int) -> None:
        heaps = self.heaps
        below, size = EMPTY, -1
        child = node + 1
        while child < self.end[node]:
            if splits[child]:
                below = heaps.meld(below, child)
            size += 1
            child = int(self.end[child])
        size = max(size, 1)
        saving = decrease_at(self.end, self.loss, node)
        while below != EMPTY and reaches(heaps.key[below], saving / size):
            saving += self.saving[below]
            size += int(self.size[below])
            self.size[below] = 0
            below = heaps.without_top(below)
        heaps.stack(node, saving / size, below)
        self.saving[node], self.size[node] = saving, size
        self.alpha[node] = saving / size / self.root_weight


def empty_links(n_nodes: int) -> Links:
    """Room for a tree of up to this many nodes."""
    return Links(
        end=np.empty(0, np.int32),
        loss=np.empty(0),
        root_weight=0.0,
        heaps=empty_heaps(n_nodes),
        alpha=np.zeros(n_nodes),
        saving=np.zeros(n_nodes),
        size=np.zeros(n_nodes, np.int32),
    )


@record
class _Job(Record):
    tree: Links
    splits: Array


@entry
def _measure(job: _Job) -> None:
    job.tree.measure(job.splits)


STEPS_PER_NODE = 8


def measured_links(end: Array, weight: Array, impurity: Array) -> Links:
    """The links of a whole tree. A leaf's alpha and size are 0."""
    links = empty_links(len(end))
    links.load(end, weight, impurity)
    splits = end > np.arange(1, len(end) + 1)
    _measure(_Job(tree=links, splits=splits), steps=STEPS_PER_NODE * len(end))
    return links
