"""How many threads a job may use, and the pool that runs them."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import chain
from numbers import Integral
from queue import SimpleQueue
from typing import Any, TypeVar

import joblib

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _usable_cores() -> int:
    return joblib.cpu_count()


def thread_count(n_jobs: int | None) -> int:
    """The number of threads that `n_jobs` allows. -1 is every core, -2 all but one, and so on.

    None is this process's share of the cores, unless `joblib.parallel_config` names a number.
    """
    if n_jobs is None:
        backend, n_jobs = joblib.parallel.get_active_backend()
        if n_jobs is None:
            # joblib tells each of its worker processes its share through this variable.
            share = os.environ.get("OMP_NUM_THREADS", "")
            in_worker = bool(backend.nesting_level)
            if in_worker and threading.current_thread() is not threading.main_thread():
                return 1
            if share.isdecimal() and int(share) > 0:
                return min(int(share), _usable_cores())
            return 1 if in_worker else _usable_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")
    count = int(n_jobs)
    return count if count > 0 else max(1, _usable_cores() + 1 + count)


class Cancelled(BaseException):
    """Ends an item's work when another has failed, or the caller has been interrupted."""


_enclosing: ContextVar[tuple["TaskGroup", ...]] = ContextVar("enclosing", default=())


def raise_if_cancelled() -> None:
    """Long work calls this now and then, so that no thread goes on for a result nobody awaits."""
    if any(batch.closed or batch.errors for batch in _enclosing.get()):
        raise Cancelled


class TaskGroup:
    """The items of one call, which threads claim one at a time. The first is the caller's."""

    def __init__(self, function: Callable[[Any], Any], items: Sequence[Any]) -> None:
        self.function, self.items = function, items
        self.results: list[Any] = [None] * len(items)
        self.errors: dict[int, BaseException] = {}
        self.unclaimed = iter(range(1, len(items)))
        self.context = copy_context()
        self.context.run(_enclosing.set, (*_enclosing.get(), self))
        self.helpers = 0
        self.idle = threading.Condition()
        self.closed = False

    def work(self, indices: Iterable[int]) -> None:
        for index in indices:
            try:
                self.results[index] = self.function(self.items[index])
            except (Exception, Cancelled) as error:
                self.errors[index] = error
            if self.errors or self.closed:
                return

    def help(self) -> None:
        with self.idle:
            if self.closed:
                return
            self.helpers += 1
        try:
            self.context.copy().run(self.work, self.unclaimed)
        except BaseException as error:
            self.errors[len(self.items)] = error
        finally:
            with self.idle:
                self.helpers -= 1
                self.idle.notify()

    def finish(self) -> list[Any]:
        """Work, then wait only for the helpers that began: a busy pool can never block a call."""
        try:
            self.context.copy().run(self.work, chain([0], self.unclaimed))
            with self.idle:
                while self.helpers:
                    self.idle.wait(0.1)  # On Windows only a timed wait hears Ctrl-C.
                self.closed = True
        finally:
            self.closed = True
        # The batch may still be in the queue, where it must not keep large arrays alive.
        results, errors = self.results, self.errors
        del self.function, self.items, self.results, self.errors, self.context
        if errors:
            raise errors[min(errors, key=lambda at: (isinstance(errors[at], Cancelled), at))]
        return results


class _Pool:
    """Threads that last. Unlike an executor's, they still serve after the main thread has ended."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.waiting: deque[TaskGroup] = deque()
        self.idle: list[SimpleQueue[TaskGroup]] = []
        """The inboxes of idle threads. The last to have worked goes first: its memory is cached."""
        self.size = 0
        self.lock = threading.Lock()

    def offer(self, batch: TaskGroup, n_helpers: int) -> None:
        with self.lock:
            # If the system grants no more threads, the caller does more of the work.
            with suppress(RuntimeError):
                while self.size < n_helpers:
                    threading.Thread(target=self._serve, name="hornbeam", daemon=True).start()
                    self.size += 1
            for _ in range(min(n_helpers, self.size)):
                if self.idle:
                    self.idle[-1].put(batch)  # In this order, Ctrl-C cannot lose a thread.
                    self.idle.pop()
                else:
                    self.waiting.append(batch)

    def _serve(self) -> None:
        inbox: SimpleQueue[TaskGroup] = SimpleQueue()
        while True:
            with self.lock:
                if self.waiting:
                    inbox.put(self.waiting.popleft())
                else:
                    self.idle.append(inbox)
            inbox.get().help()


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)
    os.register_at_fork(after_in_child=_usable_cores.cache_clear)


def row_ranges(n_rows: int, n_ranges: int) -> list[tuple[int, int]]:
    """The first row and the stop of up to `n_ranges` even parts, none of them empty."""
    count = min(n_rows, n_ranges)
    return [(n_rows * part // count, n_rows * (part + 1) // count) for part in range(count)]


def run_in_threads(
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> list[Result]:
    """`[function(item) for item in items]` on up to `n_threads` threads, the caller's among them.

    Calls may nest. After an error no more items begin, and the earliest item's error is raised.
    Ctrl-C returns as soon as the caller's own item lets it, without waiting for the others.
    Either way, the items under way end when they next call `raise_if_cancelled`.
    """
    items = list(items)
    n_helpers = min(n_threads, len(items)) - 1
    if n_helpers < 1:
        return [function(item) for item in items]
    batch = TaskGroup(function, items)
    _pool.offer(batch, n_helpers)
    return batch.finish()
