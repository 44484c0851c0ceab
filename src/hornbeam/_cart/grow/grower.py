"""The grower: it takes nodes off the frontier, splits them, and writes them out.

A kernel cannot allocate, wait for a thread or hear Ctrl-C. So `grow` returns between two nodes,
with a reason, and is called again. `Grower.stage` tells it how far the next node has come.
"""

from itertools import product
from math import inf, nan

import numpy as np

from hornbeam._cart.criteria.base import Criterion
from hornbeam._cart.criteria.classes import Entropy, Gini
from hornbeam._cart.criteria.means import Poisson, SquaredError
from hornbeam._cart.criteria.medians import AbsoluteError
from hornbeam._cart.grow.finishing import HEAVIER_CHILD
from hornbeam._cart.grow.frontier import Frontier, Pending, Roots
from hornbeam._cart.grow.output import NodeBuffer
from hornbeam._cart.grow.partition import Partition
from hornbeam._cart.search.best_split import NO_COLUMN, BestSplit
from hornbeam._cart.search.categories import NoCategories
from hornbeam._cart.search.dense import RandomSplitter, SortingSplitter
from hornbeam._cart.search.median_subsets import MedianCategories
from hornbeam._cart.search.random_simd import SimdRandomSplitter
from hornbeam._cart.search.random_subsets import RandomCategories
from hornbeam._cart.search.ranked import RankedSplitter
from hornbeam._cart.search.sparse import SparseSplitter
from hornbeam._cart.search.splitter import Splitter
from hornbeam._cart.search.subsets import SummedCategories
from hornbeam._jit import Int64s, Record, entry_for, inline, kernel, record
from hornbeam._jit.simd import maximum, minimum
from hornbeam._numerics.tolerance import impurity_decrease, priority, reaches

# Why `grow` returns.
DONE = 0  # No node or root is left.
PAUSED = 1  # The budget is spent, a buffer is full, or a share of a node has been searched.
HAS_SPARE_NODES = 2  # A thread is idle, and could take `n_spare` nodes.
HAS_LARGE_NODE = 3  # A thread is idle, and could search some columns of `node`.

# The stages of the next node. Only a large node passes through SHARED, to UNDECIDED or DECIDED.
NEW = 0  # Nothing has been done for it.
SHARED = 1  # `grow` only describes it and searches the `drawn` columns. Other threads do the rest.
UNDECIDED = 2  # It is described, but a tie between the shares calls for a search of all columns.
DECIDED = 3  # It is described, and `best_split` holds the winner of all shares.


@record
class StoppingRules(Record):
    """When to stop. Threads that grow one tree share it."""

    max_depth: int
    min_split_rows: int
    min_decrease: float
    """For each unit of the root's weight."""
    min_impurity: float
    max_splits: int
    """Of best-first growth; -1 for depth-first growth."""
    splits_left: int
    least_gift: int = 0
    """The least work, in rows times levels, that is given to another thread."""
    weight_unit: float = 0.0
    """The factor of the criterion's weights in the fitted tree, without its power of two."""
    root_weight: float = 0.0
    root_loss: float = 0.0

    @inline
    def weight_of(self, criterion: Criterion) -> float:
        return criterion.total_weight / criterion.weight_scale * self.weight_unit

    @inline
    def loss_of(self, criterion: Criterion) -> float:
        """The product that pruning later takes of the fitted tree, but for a power of two."""
        return self.weight_of(criterion) * criterion.impurity

    @inline
    def allows_depth(self, depth: int) -> bool:
        return (depth < self.max_depth) & (self.splits_left != 0)

    @inline
    def allows_search(self, criterion: Criterion, best_split: BestSplit, depth: int) -> bool:
        """Whether the node that is described, and whose search has begun, may be split."""
        is_leaf = criterion.is_pure | (not self.allows_depth(depth))
        is_leaf |= criterion.size < self.min_split_rows
        is_leaf |= criterion.impurity <= self.min_impurity
        return not is_leaf and criterion.total_weight >= 2 * best_split.side_weight

    @inline
    def allows_decrease(self, decrease: float) -> bool:
        return reaches(decrease, self.min_decrease * self.root_weight)


@record
class Grower(Record):
    """All that one thread needs to grow nodes."""

    limits: StoppingRules
    criterion: Criterion
    splitter: Splitter
    roots: Roots
    frontier: Frontier
    output: NodeBuffer
    node: Pending
    """A copy of the node that is being grown."""
    partition: Partition
    idle_threads: Int64s
    """One number, which is not zero while another thread has nothing to do."""
    large_rows: int
    """The size from which a node is worth searching with several threads."""
    n_spare: int = 0
    stage: int = NEW


_SUMMED = Gini, Entropy, SquaredError, Poisson
_VARIANTS = [
    *product(_SUMMED, [RankedSplitter], [SummedCategories]),
    *product(_SUMMED, [SimdRandomSplitter], [RandomCategories]),
    (AbsoluteError, SortingSplitter, MedianCategories),
    (AbsoluteError, RandomSplitter, RandomCategories),
    *product([*_SUMMED, AbsoluteError], [SparseSplitter], [NoCategories]),
]
"""Each takes seconds to compile, so any other choice is a branch, taken once for a node or more."""


@entry_for([(*classes, np.float64) for classes in _VARIANTS])
def grow(grower: Grower, budget: int) -> int:
    """Grow until all is done, a buffer is full, or about `budget` rows have been visited."""
    frontier, limits, node = grower.frontier, grower.limits, grower.node
    if grower.stage == SHARED:
        if _open_node(grower):
            grower.splitter.search_share()
        return PAUSED
    while budget > 0 and frontier.has_room():
        if not grower.output.has_room(grower.criterion, grower.splitter.categories):
            break
        if frontier.stack_size == 0 and not _refill(grower):
            return DONE
        waiting = frontier.top()
        node.start, node.stop = waiting.start, waiting.stop
        node.depth, node.key = waiting.depth, waiting.key
        node.lower, node.upper = waiting.lower, waiting.upper
        if grower.idle_threads[0] and grower.stage == NEW:
            if limits.max_splits < 0:
                grower.n_spare = frontier.count_spare(limits.max_depth, limits.least_gift)
                if grower.n_spare:
                    return HAS_SPARE_NODES
            if node.stop - node.start >= grower.large_rows and limits.allows_depth(node.depth):
                return HAS_LARGE_NODE
        frontier.stack_size -= 1
        _grow_node(grower, node)
        budget -= node.stop - node.start + 8
    return PAUSED


@inline
def _refill(grower: Grower) -> bool:
    """Fill the empty stack with the best split's children, or else the next root, if any."""
    frontier, limits, roots = grower.frontier, grower.limits, grower.roots
    if frontier.heap_size and limits.splits_left:
        limits.splits_left -= 1
        frontier.expand_best_split()
        return True
    if roots.n_started == len(roots.seeds):
        return False
    n_rows = roots.list_rows()
    grower.criterion.tag_rows(n_rows)
    frontier.start_with(n_rows, roots.depth, roots.next_key())
    limits.splits_left = limits.max_splits
    grower.output.first_position = roots.n_started * roots.n_rows
    grower.splitter.constants.start_tree()
    grower.splitter.categories.start_tree(roots.n_started)
    roots.n_started += 1
    return True


@inline
def _open_node(grower: Grower) -> bool:
    """Describe the node and begin its search, if that is still to do. True if it may be split."""
    criterion, best_split, node = grower.criterion, grower.splitter.best_split, grower.node
    if grower.stage == NEW or grower.stage == SHARED:
        if node.stop - node.start == 1 and criterion.weights_are_whole:
            criterion.describe_row(node.start)
        else:
            criterion.describe(node.start, node.stop)
        best_split.open(node.key, node.lower, node.upper)
    if not grower.limits.allows_search(criterion, best_split, node.depth):
        return False
    criterion.prepare_search()
    return True


@inline
def _grow_node(grower: Grower, node: Pending) -> None:
    criterion, best_split, limits = grower.criterion, grower.splitter.best_split, grower.limits
    if _open_node(grower) and grower.stage != DECIDED:
        grower.splitter.search()
    if best_split.is_tied_at_zero():
        grower.splitter.break_tie()
    grower.stage = NEW
    loss = limits.loss_of(criterion)
    if node.depth == 0:
        limits.root_weight, limits.root_loss = limits.weight_of(criterion), loss
    output = grower.output
    if len(best_split.directions):
        value = criterion.constrained_value()
        output.is_constrained[output.n_nodes] = is_outside = not node.lower <= value <= node.upper
        if is_outside:
            criterion.set_constrained_value(minimum(maximum(value, node.lower), node.upper))
    output.add_leaf(criterion)
    is_split = best_split.column != NO_COLUMN and _split_node(grower, node, loss)
    # In best-first growth, a split whose turn never comes is undone.
    may_be_leaf = (not is_split) | (limits.max_splits >= 0)
    needs_counts = len(criterion.row_weight) + len(best_split.directions) > 0
    if criterion.has_labels and may_be_leaf and needs_counts:
        output.add_counts(criterion, node.start, node.stop)


@inline
def _split_node(grower: Grower, node: Pending, loss: float) -> bool:
    """Divide the node by its best split, and queue the children. False if they gain too little."""
    best_split, limits = grower.splitter.best_split, grower.limits
    cut, n_left = best_split.cut, grower.splitter.sort_rows()
    if n_left:
        grower.partition.note_sorted(n_left)
    else:
        cut = grower.splitter.divide_cells()
        n_left = grower.partition.divide(cut, best_split.blanks_left)
    node.middle = node.start + n_left
    node.direction = best_split.direction(best_split.column)
    needs_children = (limits.min_decrease > 0) | (limits.splits_left > 0) | (node.direction != 0)
    if needs_children and not _weigh_children(grower, node, loss):
        return False
    _write_split(grower, cut)
    if limits.splits_left > 0:
        grower.frontier.add_split(node)
    else:
        grower.frontier.push_children(node)
    return True


@kernel
def _weigh_children(grower: Grower, node: Pending, loss: float) -> bool:
    """Look ahead at the children, for the limits that need them. False if they gain too little."""
    criterion, limits = grower.criterion, grower.limits
    criterion.describe(node.start, node.middle)
    left_loss, left_value = limits.loss_of(criterion), criterion.constrained_value()
    criterion.describe(node.middle, node.stop)
    middle_value = left_value / 2 + criterion.constrained_value() / 2
    node.middle_value = minimum(maximum(middle_value, node.lower), node.upper)
    decrease = impurity_decrease(loss, left_loss, limits.loss_of(criterion))
    node.priority = priority(decrease, loss, limits.root_loss)
    return limits.allows_decrease(decrease)


@inline
def _write_split(grower: Grower, cut: float) -> None:
    splitter, output, column = grower.splitter, grower.output, grower.splitter.best_split.column
    has_blanks = grower.partition.has_blanks
    blank_branch = 1 - splitter.best_split.blanks_left if has_blanks else HEAVIER_CHILD
    if splitter.categories.has(column):
        cut = splitter.best_split.cut if splitter.categories.has_many(column) else nan
        output.make_split(column, cut, blank_branch)
        output.add_groups(splitter.categories)
    elif splitter.draws_cuts:
        output.make_split(column, cut, blank_branch)
    else:
        output.make_split(column, inf, blank_branch)
        lower, upper = grower.partition.lower_row, grower.partition.upper_row
        if upper >= 0:
            output.add_neighbours(
                grower.criterion.untagged(lower), grower.criterion.untagged(upper)
            )
