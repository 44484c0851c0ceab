"""The nodes that wait to be grown: a stack, and for best-first growth a heap of their parents."""

from hornbeam._engine.hashing import CHILD, draw
from hornbeam._engine.jit import Record, Records, inline, kernel, record


@record
class Pending(Record):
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
    stack: Records[Pending]
    heap: Records[Pending]
    stack_size: int = 0
    heap_size: int = 0

    @inline
    def has_room(self) -> bool:
        return (self.stack_size + 3 <= len(self.stack)) & (self.heap_size < len(self.heap))

    @kernel
    def push_children(self, parent: Pending) -> None:
        """Put the left child on top, so that nodes come off the stack in preorder."""
        for side in range(1, -1, -1):
            child = self.stack[self.stack_size]
            self.stack_size += 1
            child.start = parent.middle if side else parent.start
            child.stop = parent.stop if side else parent.middle
            child.depth, child.key = parent.depth + 1, draw(parent.key, CHILD, side)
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
