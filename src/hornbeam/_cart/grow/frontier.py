"""What waits to be grown: the nodes of this tree, and the roots of the next ones."""

from math import inf

import numpy as np

from hornbeam._cart.bootstrap import NO_SAMPLE, RowSample, sample_key
from hornbeam._cart.criteria.base import SPARE_ROWS
from hornbeam._jit import Array, Int32s, Int64s, Record, Records, inline, kernel, record
from hornbeam._jit.simd import minimum
from hornbeam._numerics.hashing import CHILD, ROOT, random_bits

_SPARE_PLACES = 64


@record
class Pending(Record):
    """A node that waits to be grown."""

    start: int = 0
    stop: int = 0
    depth: int = 0
    key: int = 0
    lower: float = 0.0
    upper: float = 0.0
    """The range in which monotonic constraints keep the node's predictions."""
    middle: int = 0
    """Once the node is split, the position where its right child starts."""
    direction: int = 0
    middle_value: float = 0.0
    """Under a constraint on the split's column, the prediction that parts the two children."""
    priority: float = 0.0


@record
class Frontier(Record):
    """A stack of nodes, and for best-first growth a heap of the splits whose children wait."""

    stack: Records[Pending]
    heap: Records[Pending]
    stack_size: int = 0
    heap_size: int = 0

    @inline
    def has_room(self) -> bool:
        return (self.stack_size + 3 <= len(self.stack)) & (self.heap_size < len(self.heap))

    def make_room(self) -> None:
        self.stack = _with_room(self.stack.table[: self.stack_size])
        self.heap = _with_room(self.heap.table[: self.heap_size])

    def give_nodes(self, count: int) -> Array:
        """Take them off the bottom of the stack. They come last in preorder, one after another."""
        stack = self.stack.table
        given = stack[:count].copy()
        self.stack_size -= count
        stack[: self.stack_size] = stack[count : count + self.stack_size]
        return given

    def take_nodes(self, nodes: Array) -> None:
        self.stack, self.stack_size = _with_room(nodes), len(nodes)

    @inline
    def top(self) -> Pending:
        return self.stack[self.stack_size - 1]

    @inline
    def start_with(self, n_rows: int, depth: int, key: int) -> None:
        root = self.stack[0]
        root.start, root.stop, root.depth, root.key = 0, n_rows, depth, key
        root.lower, root.upper = -inf, inf
        self.stack_size, self.heap_size = 1, 0

    @kernel
    def count_spare(self, max_depth: int, least_gift: int) -> int:
        """How many nodes at the bottom of a depth-first stack are worth another thread's while.

        They have as near to half of its rows as can be. The stack covers one range of positions.
        """
        first, stop = self.top().start, self.stack[0].stop
        middle, low, high = (first + stop) >> 1, 0, self.stack_size - 1
        while low < high:
            index = (low + high) >> 1
            low, high = (index + 1, high) if self.stack[index].start > middle else (low, index)
        node = self.stack[low]
        is_spare = middle - node.start < node.stop - middle
        border = node.start if is_spare else node.stop
        smaller_part = minimum(border - first, stop - border)
        work = smaller_part * minimum(max_depth - node.depth, 8)
        return low + is_spare if work >= least_gift and 8 * smaller_part >= stop - first else 0

    @kernel
    def push_children(self, parent: Pending) -> None:
        """Put the left child on top, so that nodes come off the stack in preorder."""
        for side in range(1, -1, -1):
            child = self.stack[self.stack_size]
            self.stack_size += 1
            child.start = parent.middle if side else parent.start
            child.stop = parent.stop if side else parent.middle
            child.depth, child.key = parent.depth + 1, random_bits(parent.key, CHILD, side)
            is_higher = parent.direction * (2 * side - 1)
            child.lower = parent.middle_value if is_higher > 0 else parent.lower
            child.upper = parent.middle_value if is_higher < 0 else parent.upper

    @kernel
    def add_split(self, parent: Pending) -> None:
        heap, hole = self.heap, self.heap_size
        self.heap_size += 1
        while hole and _comes_first(parent, heap[(hole - 1) >> 1]):
            heap[hole] = heap[(hole - 1) >> 1]
            hole = (hole - 1) >> 1
        heap[hole] = parent

    @kernel
    def expand_best_split(self) -> None:
        heap = self.heap
        self.push_children(heap[0])
        self.heap_size -= 1
        hole, size = 0, self.heap_size
        while 2 * hole + 1 < size:
            child = 2 * hole + 1
            child += child + 1 < size and _comes_first(heap[child + 1], heap[child])
            if not _comes_first(heap[child], heap[size]):
                break
            heap[hole] = heap[child]
            hole = child
        heap[hole] = heap[size]


@inline
def _comes_first(one: Pending, other: Pending) -> bool:
    is_tie = one.priority == other.priority
    return one.start < other.start if is_tie else one.priority > other.priority


def new_frontier() -> Frontier:
    return Frontier(stack=Records(Pending, _SPARE_PLACES), heap=Records(Pending, _SPARE_PLACES))


def _with_room(nodes: Array) -> Records[Pending]:
    larger = Records(Pending, 2 * len(nodes) + _SPARE_PLACES)
    larger.table[: len(nodes)] = nodes
    return larger


@record
class Roots(Record):
    """The trees that a grower starts one after another, without returning to Python."""

    seeds: Int64s
    """One for each tree. Of a subtree, it is the key of its root."""
    sample: RowSample
    """Its `counts` are the weights of the rows, drawn or given. Empty when there are none."""
    rows: Int32s
    n_rows: int
    depth: int = 0
    is_subtree: bool = False
    n_started: int = 0

    @inline
    def next_key(self) -> int:
        seed = int(self.seeds[self.n_started])
        return seed if self.is_subtree else random_bits(seed, ROOT, 0)

    @kernel
    def list_rows(self) -> int:
        """Fill `rows` for the next tree, and return how many it has."""
        if self.sample.size:
            self.sample.draw(sample_key(self.seeds[self.n_started]))
        rows, weights, count = self.rows, self.sample.counts, 0
        for row in range(self.n_rows):
            rows[count] = row
            count += len(weights) == 0 or weights[row] > 0
        return count


def new_roots(n_rows: int) -> Roots:
    """With no tree to start yet."""
    seeds, rows = np.empty(0, np.int64), np.zeros(n_rows + SPARE_ROWS, np.int32)
    return Roots(seeds=seeds, sample=NO_SAMPLE, rows=rows, n_rows=n_rows)
