"""The tree that the local search is changing, with the rows and the sums of its leaves."""

from math import inf, log

import numpy as np

from hornbeam._jit import (
    Array,
    Float64s,
    Int32s,
    Int64s,
    Record,
    Records,
    entry,
    inline,
    kernel,
    record,
)
from hornbeam._jit.simd import maximum, minimum
from hornbeam._model.markers import LEAF
from hornbeam._optimal.local.rows import BinnedRows
from hornbeam._optimal.plans import AXIS, CUT, FLIP, PLAN_FIELDS, SIZE, Plan, goes_right
from hornbeam._optimal.targets import SLACK

WEIGHT, SUM, SQUARES = range(3)
"""The sums of a node in regression. For classes it has the weight of each. Its rows come last."""


@record
class WorkingNode(Record):
    """At a leaf `left` is `LEAF`, and the split is the one that growth would make."""

    axis: int
    cut: int
    flip: int
    left: int
    right: int
    start: int
    stop: int
    depth: int
    n_leaves: int
    gain: float
    loss: float
    """As a leaf. It is infinite with too few rows."""


@record
class WorkingTree(Record):
    """Node 0 is the root. Each node owns `order[start:stop]`, and `width` of `sums`."""

    rows: BinnedRows
    nodes: Records[WorkingNode]
    sums: Float64s
    order: Int32s
    spare: Int32s
    listed: Int32s
    stack: Int32s
    plan: Int64s
    least_losses: Float64s
    """By node and number of leaves, while pruning."""
    width: int
    least_rows: int
    max_depth: int = 0
    smoothing: float = 0.0
    """How much of the leaves' entropy is added to the cost of their mistakes."""
    n_nodes: int = 0
    loss: float = 0.0
    """Of the last plan that `pruned` gave."""

    @kernel
    def list_below(self, top: int) -> int:
        """Write a subtree's nodes to `listed` in preorder, and count them."""
        self.stack[0], height, count = top, 1, 0
        while height:
            height -= 1
            self.listed[count] = self.stack[height]
            node = self.nodes[self.stack[height]]
            count += 1
            if node.left != LEAF:
                self.stack[height], self.stack[height + 1] = node.right, node.left
                height += 2
        return count

    @kernel
    def divide(self, node: WorkingNode, order: Array) -> None:
        """Share a node's rows between its children, keeping their order."""
        codes, stride, spare = self.rows.codes, self.rows.stride, self.spare
        axis, cut, flip, middle, n_right = node.axis, node.cut, node.flip, node.start, 0
        for at in range(node.start, node.stop):
            row = int(order[at])
            side = goes_right(int(codes[row * stride + axis]), cut, flip)
            order[middle] = spare[n_right] = row
            middle, n_right = middle + 1 - side, n_right + side
        for at in range(n_right):
            order[middle + at] = spare[at]
        left, right = self.nodes[node.left], self.nodes[node.right]
        left.start, left.stop, right.start, right.stop = node.start, middle, middle, node.stop
        left.depth = right.depth = node.depth + 1

    @inline
    def add_row(self, sums: Array, index: int, row: int, sign: float) -> None:
        targets, at = self.rows.targets, index * self.width
        weight = sign * targets.weights[row]
        if targets.n_classes:
            sums[at + targets.labels[row]] += weight
        else:
            number = targets.numbers[row]
            sums[at + WEIGHT] += weight
            sums[at + SUM] += weight * number
            sums[at + SQUARES] += weight * number * number
        sums[at + self.width - 1] += sign * self.rows.counts[row]

    @inline
    def rows_at(self, sums: Array, index: int) -> float:
        return sums[(index + 1) * self.width - 1]

    @inline
    def cost_of(self, at: int, sums: Array, answer: int, weight: float) -> float:
        """Of predicting one class for rows of so much weight, whose sums start at `at`."""
        costs, n_classes = self.rows.targets.costs, self.rows.targets.n_classes
        cost = 0.0 if len(costs) else weight - sums[at + answer]
        for label in range(n_classes if len(costs) else 0):
            cost += sums[at + label] * costs[label * n_classes + answer]
        return cost

    @kernel
    def leaf_loss(self, sums: Array, index: int) -> float:
        at = index * self.width
        n_classes = self.rows.targets.n_classes
        n_rows = self.rows_at(sums, index)
        if n_rows < self.least_rows:
            return inf if n_rows else 0.0
        if not n_classes:
            explained = sums[at + SUM] * sums[at + SUM] / sums[at + WEIGHT]
            loss = sums[at + SQUARES] - explained
            return loss if loss > SLACK * explained else 0.0
        weight, least, entropy = 0.0, inf, 0.0
        for label in range(n_classes):
            weight += sums[at + label]
        for label in range(n_classes):
            least = minimum(self.cost_of(at, sums, label, weight), least)
            if sums[at + label] > 0:
                entropy -= sums[at + label] * log(sums[at + label] / weight)
        return least + self.smoothing * entropy

    @kernel
    def tally(self, index: int) -> None:
        """`add_row` for all rows of a leaf, with the running sums in registers."""
        node, sums, order, first = self.nodes[index], self.sums, self.order, index * self.width
        targets, counts = self.rows.targets, self.rows.counts
        labels, numbers, weights = targets.labels, targets.numbers, targets.weights
        for at in range(first, first + self.width):
            sums[at] = 0.0
        n_rows = weight = total = squares = 0.0
        if targets.n_classes:
            for at in range(node.start, node.stop):
                row = int(order[at])
                sums[first + labels[row]] += weights[row]
                n_rows += counts[row]
        else:
            for at in range(node.start, node.stop):
                row = int(order[at])
                amount = weights[row] * numbers[row]
                weight, total = weight + weights[row], total + amount
                squares, n_rows = squares + amount * numbers[row], n_rows + counts[row]
            sums[first + WEIGHT], sums[first + SUM], sums[first + SQUARES] = weight, total, squares
        sums[first + self.width - 1] = n_rows
        node.loss = self.leaf_loss(self.sums, index)

    @inline
    def best_share(self, node: WorkingNode, n_leaves: int, room: int) -> int:
        """How many of a split node's leaves the left child should have."""
        losses, best, least = self.least_losses, 0, inf
        most_left, most_right = self.nodes[node.left].n_leaves, self.nodes[node.right].n_leaves
        for share in range(maximum(n_leaves - most_right, 1), minimum(n_leaves - 1, most_left) + 1):
            loss = losses[node.left * room + share] + losses[node.right * room + n_leaves - share]
            if best == 0 or loss < least * (1 - SLACK):
                best, least = share, loss
        return best

    @inline
    def fill_losses(self, index: int, max_leaves: int) -> None:
        """From those of the children. A child with no rows gives way to its sibling."""
        node, losses, room = self.nodes[index], self.least_losses, max_leaves + 1
        if node.left == LEAF:
            node.n_leaves, losses[index * room + 1] = 1, node.loss
            return
        sums, width = self.sums, self.width
        for at in range(width):
            sums[index * width + at] = sums[node.left * width + at] + sums[node.right * width + at]
        if self.rows_at(sums, node.left) == 0 or self.rows_at(sums, node.right) == 0:
            heir = node.left if self.rows_at(sums, node.left) else node.right
            self.nodes[index] = self.nodes[heir]
            for count in range(1, node.n_leaves + 1):
                losses[index * room + count] = losses[heir * room + count]
            return
        losses[index * room + 1] = node.loss = self.leaf_loss(sums, index)
        both = self.nodes[node.left].n_leaves + self.nodes[node.right].n_leaves
        node.n_leaves = minimum(both, max_leaves)
        for count in range(2, node.n_leaves + 1):
            share = self.best_share(node, count, room)
            loss = losses[node.left * room + share] + losses[node.right * room + count - share]
            losses[index * room + count] = loss

    def start(self, rows: BinnedRows, plan: Plan) -> None:
        """Become the plan. Node `i` is then row `i` of the plan."""
        assert rows.n_rows <= len(self.order)
        self.rows, self.plan[: plan.size] = rows, plan.reshape(-1)
        _read_plan(self)

    def pruned(self, max_leaves: int) -> Plan:
        """The best subtree within the budget.

        The tree must be started again before any other use.
        """
        assert (max_leaves + 1) * self.n_nodes <= len(self.least_losses)
        return self.plan[: _prune(self, max_leaves) * PLAN_FIELDS].reshape(-1, PLAN_FIELDS).copy()


def new_working_tree(rows: BinnedRows, most_leaves: int, least_rows: int) -> WorkingTree:
    """For these rows or fewer."""
    n_nodes, width = 2 * most_leaves, (rows.targets.n_classes or SQUARES + 1) + 1
    return WorkingTree(
        rows=rows,
        nodes=Records(WorkingNode, n_nodes),
        sums=np.empty(n_nodes * width),
        order=np.empty(rows.n_rows, np.int32),
        spare=np.empty(rows.n_rows, np.int32),
        listed=np.empty(n_nodes, np.int32),
        stack=np.empty(n_nodes, np.int32),
        plan=np.empty(n_nodes * PLAN_FIELDS, np.int64),
        least_losses=np.empty(n_nodes * (most_leaves + 1)),
        width=width,
        least_rows=least_rows,
    )


@entry
def _read_plan(tree: WorkingTree) -> None:
    plan, root = tree.plan, tree.nodes[0]
    tree.n_nodes, root.start, root.stop, root.depth = plan[SIZE], 0, tree.rows.n_rows, 0
    for row in range(root.stop):
        tree.order[row] = row
    for index in range(tree.n_nodes):
        node, at = tree.nodes[index], index * PLAN_FIELDS
        node.axis, node.cut, node.flip = plan[at + AXIS], plan[at + CUT], plan[at + FLIP]
        if node.axis == LEAF:
            node.left = LEAF
            tree.tally(index)
        else:
            node.left, node.right = index + 1, index + 1 + plan[at + PLAN_FIELDS + SIZE]
            tree.divide(node, tree.order)


@entry
def _prune(tree: WorkingTree, max_leaves: int) -> int:
    """A knapsack over the tree. Writes the plan, and counts its nodes."""
    for at in range(tree.list_below(0) - 1, -1, -1):
        tree.fill_losses(int(tree.listed[at]), max_leaves)
    losses, root = tree.least_losses, tree.nodes[0]
    n_leaves = 1
    for count in range(2, root.n_leaves + 1):
        n_leaves = count if losses[count] < losses[n_leaves] * (1 - SLACK) else n_leaves
    tree.loss, root.n_leaves = losses[n_leaves], n_leaves
    tree.listed[0] = 0
    for at in range(2 * n_leaves - 1):
        node, first = tree.nodes[tree.listed[at]], at * PLAN_FIELDS
        tree.plan[first + AXIS], tree.plan[first + SIZE] = LEAF, 2 * node.n_leaves - 1
        tree.plan[first + CUT] = tree.plan[first + FLIP] = 0
        if node.n_leaves > 1:
            tree.plan[first + AXIS] = node.axis
            tree.plan[first + CUT], tree.plan[first + FLIP] = node.cut, node.flip
            share = tree.best_share(node, node.n_leaves, max_leaves + 1)
            tree.nodes[node.left].n_leaves = share
            tree.nodes[node.right].n_leaves = node.n_leaves - share
            tree.listed[at + 1], tree.listed[at + 2 * share] = node.left, node.right
    return 2 * n_leaves - 1
