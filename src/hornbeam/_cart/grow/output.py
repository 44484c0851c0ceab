"""The buffers into which a grower writes nodes, in the order in which it visits them."""

from math import nan
from typing import Any

import numpy as np

from hornbeam._cart.criteria.base import Criterion
from hornbeam._cart.grow.finishing import threshold_between, thresholds_between
from hornbeam._cart.search.categories import NoCategories
from hornbeam._cart.search.tables import NO_VALUES, Values
from hornbeam._data.schema import Target
from hornbeam._data.table import Table
from hornbeam._jit import Array, Bools, Float64s, Int8s, Int32s, Record, entry, inline, record
from hornbeam._jit.simd import broadcast
from hornbeam._model.markers import LEAF

MOST_NODES = 24_000  # In one chunk. Each costs a tenth of a millisecond in Python.


@record
class NodeBuffer(Record):
    """Nodes in the order in which they are grown. An array named in `FIELDS` goes to the tree."""

    start: Int32s
    rows: Int32s
    weight: Float64s
    impurity: Float64s
    column: Int32s
    threshold: Float64s
    blank_branch: Int8s
    value_count: Int32s
    group_count: Int32s
    values: Float64s
    labels: Int32s
    group_codes: Int32s
    group_sides: Int32s
    counts: Int32s
    """For each share below 1 of a node that may stay a leaf, its rows, unless the share tells."""
    is_constrained: Bools
    """By node. Empty when there is no monotonic constraint."""
    open_nodes: Int32s
    """The splits whose threshold is still to be placed between two cells."""
    neighbour_rows: Int32s
    neighbours: Float64s
    """For each of `open_nodes`, the rows of those two cells, and room for the cells."""
    first_position: int = 0
    """Added to each `start`, so that those of one tree follow those of the last."""
    n_nodes: int = 0
    n_values: int = 0
    n_counts: int = 0
    n_grouped: int = 0
    n_open: int = 0

    @inline
    def has_room(self, criterion: Criterion, categories: NoCategories) -> bool:
        return (
            (self.n_nodes < len(self.rows))
            & (self.n_open < len(self.open_nodes))
            & (self.n_values + len(criterion.values) <= len(self.values))
            & (self.n_grouped + len(categories.chosen_codes) <= len(self.group_codes))
        )

    @inline
    def add_leaf(self, criterion: Criterion) -> None:
        """Write the node that the criterion describes. `make_split` may then amend it."""
        node, first = self.n_nodes, self.n_values
        self.n_nodes, self.n_values = node + 1, first + criterion.n_values
        self.start[node], self.rows[node] = self.first_position + criterion.start, criterion.size
        self.weight[node] = criterion.total_weight / criterion.weight_scale
        self.impurity[node] = criterion.impurity
        self.column[node], self.threshold[node], self.blank_branch[node] = LEAF, nan, LEAF
        self.value_count[node], self.group_count[node] = criterion.n_values, 0
        for index in range(criterion.n_values):
            self.values[first + index] = criterion.values[index]
            if criterion.has_labels:
                self.labels[first + index] = criterion.labels[index]

    @inline
    def add_counts(self, criterion: Criterion, start: int, stop: int) -> None:
        """Count the classes of the last node, whose rows are at these positions."""
        first = self.n_values - self.value_count[self.n_nodes - 1]
        if self.n_values - first == criterion.n_outputs:
            return
        criterion.count_rows(start, stop)
        for at in range(first, self.n_values):
            self.counts[self.n_counts] = criterion.take_count(self.labels[at])
            self.n_counts += self.values[at] < 1

    @inline
    def make_split(self, column: int, threshold: float, blank_branch: int) -> None:
        node = self.n_nodes - 1
        self.column[node], self.threshold[node] = column, threshold
        self.blank_branch[node] = blank_branch

    @inline
    def add_neighbours(self, lower_row: int, upper_row: int) -> None:
        at = 2 * self.n_open
        self.open_nodes[self.n_open] = self.n_nodes - 1
        self.n_open += 1
        self.neighbour_rows[at], self.neighbour_rows[at + 1] = lower_row, upper_row

    @inline
    def add_groups(self, categories: NoCategories) -> None:
        first = self.n_grouped
        self.group_count[self.n_nodes - 1] = categories.n_chosen
        self.n_grouped += categories.n_chosen
        for index in range(categories.n_chosen):
            self.group_codes[first + index] = categories.chosen_codes[index]
            self.group_sides[first + index] = categories.chosen_sides[index]


NodeChunk = dict[str, Array]
"""The filled part of each array of a `NodeBuffer`. Counts say how much of each list a node owns."""

_OPEN = "open_nodes", "neighbour_rows", "neighbours"


def _list_lengths(n_values: int, n_labels: int, n_counts: int, n_grouped: int) -> dict[str, int]:
    """Of the arrays that do not have one item for each node."""
    groups = {"group_codes": n_grouped, "group_sides": n_grouped}
    return {"values": n_values, "labels": n_labels, "counts": n_counts, **groups}


def new_node_buffer(
    n_nodes: int, target: Target, n_codes: int, has_constraints: bool
) -> NodeBuffer:
    """An empty one has room for any node, with up to `n_codes` categories."""
    n_nodes = min(n_nodes, MOST_NODES)
    n_values, n_grouped = (
        min(each * n_nodes, 2 * MOST_NODES) + 2 * each for each in (target.width, n_codes)
    )
    n_labels = n_values if target.classes else 0
    lengths = _list_lengths(n_values, n_labels, n_labels, n_grouped)
    lengths |= dict.fromkeys(_OPEN, n_nodes + 2) | {"open_nodes": n_nodes // 2 + 1}
    lengths["is_constrained"] = n_nodes * has_constraints
    links = NodeBuffer.links.items()
    arrays: dict[str, Any] = {
        name: np.empty(lengths.get(name, n_nodes), dtype) for name, (dtype,) in links
    }
    return NodeBuffer(**arrays)


@entry
def _close_nodes(output: NodeBuffer, table: Values) -> int:
    """Place the open thresholds, and count those left as NaN. The cache misses all come first."""
    cells, nodes, n_unplaced = output.neighbours, output.open_nodes, 0
    for at in range(2 * output.n_open):
        row = broadcast(output.neighbour_rows[at])
        cells[at] = table.down(row, int(output.column[nodes[at >> 1]]))[0]
    for index in range(output.n_open):
        threshold = threshold_between(cells[2 * index], cells[2 * index + 1])
        output.threshold[nodes[index]] = threshold
        n_unplaced += threshold != threshold
    return n_unplaced


def take_chunk(output: NodeBuffer, table: Table, values: Values = NO_VALUES) -> NodeChunk:
    """Empty the buffers, placing the open thresholds. That is quicker with the table's `values`."""
    if output.n_open and (values is NO_VALUES or _close_nodes(output, values)):
        nodes = output.open_nodes[: output.n_open]
        cells = table.cells(output.neighbour_rows[: 2 * len(nodes)], output.column[nodes].repeat(2))
        output.threshold[nodes] = thresholds_between(cells)
    lengths = _list_lengths(output.n_values, output.n_values, output.n_counts, output.n_grouped)
    chunk = {
        name: getattr(output, name)[: lengths.get(name, output.n_nodes)].copy()
        for name in NodeBuffer.links
        if name not in _OPEN
    }
    output.n_nodes = output.n_values = output.n_counts = output.n_grouped = output.n_open = 0
    return chunk
