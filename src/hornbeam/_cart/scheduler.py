"""Threads that grow one tree. A busy one gives idle ones subtrees, or columns of a large node."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import pairwise
from math import inf, isqrt
from queue import Empty, SimpleQueue

import numpy as np

from hornbeam._cart.grow.grower import DONE, HAS_LARGE_NODE, HAS_SPARE_NODES
from hornbeam._cart.grow.output import NodeChunk
from hornbeam._cart.thread_state import ThreadState
from hornbeam._jit import Array
from hornbeam._jit.simd import LANES
from hornbeam._threads import TaskGroup, raise_if_cancelled, run_in_threads

_FEW_ROWS = 100_000
_STEPS_TO_JOIN = 1_500_000  # What one more thread costs the others, while it holds the GIL.
_WORTH_GIVING = 3000  # Rows times levels, for each other thread. Less would crowd the GIL.


class Scheduler:
    """Hands out jobs. A thread counts as idle before it has begun, so its job may pass on."""

    def __init__(self, first: ThreadState, n_threads: int) -> None:
        self.first, self.space = first, first.space
        self.n_threads = n_threads = min(n_threads, _useful_threads(first))
        self.chunks, self.free_states = list[NodeChunk](), list[ThreadState]()
        self.jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self.lock = threading.Lock()
        self.space.idle_threads[0] = n_threads - 1
        self.space.limits.least_gift = _WORTH_GIVING * (n_threads - 1)

    def grow(self) -> list[NodeChunk]:
        """Grow all that the workspace's roots list."""
        self.first.start_tree()
        if self.n_threads == 1:
            self._grow_stack(self.first)
        else:
            run_in_threads(self._serve, range(self.n_threads), self.n_threads)
        return self.chunks

    def _serve(self, index: int) -> None:
        if index == 0:
            self._do(partial(self._grow_stack, self.first))
        elif self.first.most_rows < min(_FEW_ROWS, self.first.grower.large_rows):
            # The root is searched meanwhile. If it is shared, this would only hold up its leader.
            self.free_states.append(self._new_state(self.first.most_rows))
        while True:
            raise_if_cancelled()
            with suppress(Empty):
                if (job := self.jobs.get(timeout=0.05)) is None:
                    return
                self._do(job)

    def _do(self, job: Callable[[], None]) -> None:
        job()
        with self.lock:
            self.space.idle_threads[0] += 1
            if self.space.idle_threads[0] == self.n_threads:
                for _ in range(self.n_threads):
                    self.jobs.put(None)

    def _reserve_threads(self, most: int) -> int:
        """Each of those reserved must be given a job."""
        with self.lock:
            count = min(int(self.space.idle_threads[0]), most)
            self.space.idle_threads[0] -= count
        return count

    def _new_state(self, n_rows: int) -> ThreadState:
        state = ThreadState(self.space, n_rows)
        state.start_tree()
        return state

    def _borrow_state(self, n_rows: int) -> ThreadState:
        """The smallest that is large enough. Few are ever large, however many threads there are."""
        with self.lock:
            fitting = [state for state in self.free_states if state.most_rows >= n_rows]
            if fitting:
                self.free_states.remove(best := min(fitting, key=lambda state: state.most_rows))
                return best
            del self.free_states[:1]
        return self._new_state(n_rows)

    def _grow_stack(self, state: ThreadState) -> None:
        while (outcome := state.step(self.chunks)) != DONE:
            raise_if_cancelled()
            if outcome == HAS_SPARE_NODES and self._reserve_threads(1):
                nodes = state.grower.frontier.give_nodes(state.grower.n_spare)
                self.jobs.put(partial(self._grow_nodes, nodes))
            elif outcome == HAS_LARGE_NODE:
                self._search_together(state)
        self.free_states.append(state)

    def _grow_nodes(self, nodes: Array) -> None:
        state = self._borrow_state(int(nodes[0]["stop"] - nodes[-1]["start"]))
        state.grower.frontier.take_nodes(nodes)
        self._grow_stack(state)

    def _search_together(self, leader: ThreadState) -> None:
        node, n_columns = leader.grower.node, self.space.training.table.n_columns
        n_helpers = self._reserve_threads(max(1, n_columns // LANES - 1))
        shares, shared_top = _shares(n_columns, n_helpers + 1), np.full(1, -inf)

        def search(index: int) -> ThreadState:
            state = self._borrow_state(node.stop - node.start) if index else leader
            state.search_share(node, shares[index], shared_top)
            return state

        batch = TaskGroup(search, range(n_helpers + 1))
        for _ in range(n_helpers):
            self.jobs.put(batch.help)
        helpers = batch.finish()[1:]
        leader.take_best_share(helpers)
        self.free_states += helpers


def _useful_threads(state: ThreadState) -> int:
    """The greatest n whose steps / n + n * `_STEPS_TO_JOIN` is no more than that of n - 1."""
    # The last levels of a whole tree are few, but their small nodes are slow.
    n_levels = min(state.space.limits.max_depth, 2 * state.most_rows.bit_length())
    n_joins = state.most_rows * n_levels * state.steps_per_row // _STEPS_TO_JOIN
    return (1 + isqrt(1 + 4 * n_joins)) // 2


def _shares(n_columns: int, count: int) -> list[slice]:
    """Lanes are filled four at a time. The first share is the largest, as it is begun first."""
    unit = LANES // 2 if n_columns >= LANES * count else 1
    borders = [-(-n_columns * index // (count * unit)) * unit for index in range(count + 1)]
    return [slice(first, stop) for first, stop in pairwise(borders)]
