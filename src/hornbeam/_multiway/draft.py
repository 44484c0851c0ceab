"""The tree while it is grown and pruned."""

import numpy as np

from hornbeam._jit import Float64s, Int32s, Record, Records, inline, kernel, record
from hornbeam._multiway.sample import Tally
from hornbeam._numerics.preorder import NONE


@record
class DraftNode(Record):
    """A node of a draft, linked to its first child and its next sibling."""

    key: int = 0
    sibling: int = 0
    """The parent's next child, by rising key."""
    child: int = 0
    """The first one; `NONE` at a leaf, where the next four fields mean nothing."""
    column: int = 0
    cut: int = 0
    """The greatest code that goes left."""
    above_cut: int = 0
    """The least code that went right when the split was chosen."""
    threshold: float = 0.0
    """The value of `cut`. Kernels only carry it along."""
    rows: int = 0
    weight: float = 0.0
    errors: float = 0.0
    """What the node would misclassify as a leaf."""
    cost: float = 0.0
    """The errors of the leaves below: counted while collapsing, estimated while pruning."""
    complete_weight: float = 0.0
    """The part of `weight` that is in complete rows. Only pruning keeps it."""
    tested: int = 0
    """The `bit_of` each column that is tested here or below."""
    first_count: int = 0
    n_counts: int = 0


@record
class Draft(Record):
    """A tree that can still change, with the class weights of its nodes."""

    nodes: Records[DraftNode]
    count_labels: Int32s
    count_weights: Float64s
    """The tallies of all nodes. Pruning keeps them in the order of their visits."""
    complete_weights: Float64s
    """The part of each count that is in complete rows. Only pruning keeps it."""
    n_nodes: int = 0
    n_counts: int = 0

    @kernel
    def add_leaf(self, key: int, sibling: int) -> int:
        node = self.nodes[self.n_nodes]
        node.key, node.sibling, node.child = key, sibling, NONE
        self.n_nodes += 1
        return self.n_nodes - 1

    @kernel
    def keep_tally(self, node: DraftNode, tally: Tally) -> None:
        node.rows, node.weight, node.errors = tally.n_rows, tally.weight(), tally.errors()
        node.first_count, node.n_counts = self.n_counts, tally.n_slots
        for slot in range(tally.n_slots):
            self.count_labels[self.n_counts] = tally.label_in[slot]
            self.count_weights[self.n_counts] = tally.class_weights[slot]
            self.n_counts += 1

    def reserve(self, n_nodes: int, n_counts: int) -> None:
        """Make room for this many more of each."""
        self.nodes = enlarged(self.nodes, self.n_nodes + n_nodes)
        if (wanted := self.n_counts + n_counts) > len(self.count_labels):
            self.count_labels = np.resize(self.count_labels, 2 * wanted)
            self.count_weights = np.resize(self.count_weights, 2 * wanted)
            self.complete_weights = np.resize(self.complete_weights, 2 * wanted)

    def graft(self, leaf: int, subtree: "Draft") -> None:
        """Put another draft in a leaf's place."""
        self.reserve(subtree.n_nodes, subtree.n_counts)
        nodes, table = subtree.nodes.table[: subtree.n_nodes], self.nodes.table
        for link in "child", "sibling":
            nodes[link][nodes[link] != NONE] += self.n_nodes - 1
        nodes["first_count"] += self.n_counts
        nodes["key"][0], nodes["sibling"][0] = table["key"][leaf], table["sibling"][leaf]
        table[leaf], table[self.n_nodes : self.n_nodes + len(nodes) - 1] = nodes[0], nodes[1:]
        counts = slice(self.n_counts, self.n_counts + subtree.n_counts)
        self.count_labels[counts] = subtree.count_labels[: subtree.n_counts]
        self.count_weights[counts] = subtree.count_weights[: subtree.n_counts]
        self.n_nodes, self.n_counts = self.n_nodes + len(nodes) - 1, counts.stop

    @kernel
    def sum_up(self, node: DraftNode, cost_as_leaf: float) -> None:
        """Set `cost` and `tested` from the children's."""
        child = node.child
        node.cost, node.tested = (cost_as_leaf, 0) if child == NONE else (0.0, bit_of(node.column))
        while child != NONE:
            node.cost += self.nodes[child].cost
            node.tested |= self.nodes[child].tested
            child = self.nodes[child].sibling


@inline
def bit_of(column: int) -> int:
    """Columns that share a bit only make pruning merge fewer rows."""
    return 1 << column % 63


def enlarged(records: Records, wanted: int) -> Records:
    if wanted <= len(records):
        return records
    larger = Records(records.item, 2 * wanted)
    larger.table[: len(records)] = records.table
    return larger


def new_draft() -> Draft:
    """A lone root."""
    draft = Draft(
        nodes=Records(DraftNode, 1024),
        count_labels=np.empty(4096, np.int32),
        count_weights=np.empty(4096),
        complete_weights=np.empty(4096),
    )
    draft.add_leaf(0, NONE)
    return draft
