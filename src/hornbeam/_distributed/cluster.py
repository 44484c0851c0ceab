"""The few ways in which a fit uses a cluster.

Everything is a task with its inputs, and nothing is scattered, so the scheduler can compute again
whatever a lost worker held.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from operator import getitem
from typing import Any
from uuid import uuid4

import dask
from dask.system import CPU_COUNT
from distributed import Future, as_completed, default_client, get_worker, wait
from distributed.system import MEMORY_LIMIT

from hornbeam._distributed.stored import remove_files

ROWS_SETTING = "hornbeam.rows-per-worker"

# The share of its memory in which a worker grows a subtree. Dask fills up to 0.6 with partitions.
_WORKING_SHARE = 0.15
_FAN_IN, _TASKS_PER_THREAD = 8, 3


class Cluster:
    """The current Dask client, and the ways in which a fit sends it work."""

    def __init__(self) -> None:
        self.direction, self.fit_id = 1, f"hornbeam-{uuid4().hex}"
        try:
            self.client = default_client()
        except ValueError:
            raise ValueError(
                "hornbeam.dask.fit needs a cluster: first create a dask.distributed.Client."
            ) from None

    def close(self) -> None:
        """Delete what the fit has spilled."""
        if self.client.status == "running":
            self.client.run(remove_files, self.fit_id, on_error="ignore")

    def workers(self) -> dict[str, Any]:
        while not (workers := self.client.scheduler_info(n_workers=-1)["workers"]):
            wait(self.hold(None))  # An adaptive cluster starts workers only for tasks.
        return workers

    def rows_that_fit(self, row_bytes: int) -> int:
        """How many rows the smallest worker can grow a tree on."""
        if (chosen := dask.config.get(ROWS_SETTING, None)) is not None:
            if not isinstance(chosen, int) or chosen < 2:
                raise ValueError(f"{ROWS_SETTING} must be an int of at least 2, not {chosen!r}.")
            return chosen
        workers = self.workers().values()
        unlimited = MEMORY_LIMIT / min(len(workers), CPU_COUNT)
        memory = min(worker["memory_limit"] or unlimited for worker in workers)
        return max(2, int(memory * _WORKING_SHARE / row_bytes))

    def hold(self, value: Any) -> Future:
        """A value that many tasks need, sent to each worker once."""
        return self.client.submit(_opened, _Sealed(value), pure=False)

    def map(self, function: Callable[..., Any], *columns: Iterable[Any], **shared: Any) -> Any:
        """A task for each partition. `shared` values are given to all of them."""
        held = {name: self.hold(value) for name, value in shared.items()}
        # Each sweep starts where the last one ended, since Dask spills what was used longest ago.
        self.direction = step = -self.direction
        in_turn = (list(column)[::step] for column in columns)
        return self.client.map(function, *in_turn, pure=False, **held)[::step]

    def compute(self, groups: Sequence[Sequence[Any]]) -> list[list[Future]]:
        """The futures of some groups of lazy values, all from one graph."""
        futures = iter(self.client.compute([value for group in groups for value in group]))
        return [list(islice(futures, len(group))) for group in groups]

    def batches(self, futures: list[Future], most: int) -> list[list[int]]:
        """The positions of the futures, in groups that one worker holds.

        Dask takes milliseconds for a task, which is as long as a small partition's work.
        """
        holders, held = self.client.who_has(futures), defaultdict(list)
        for at, future in enumerate(futures):
            held[min(holders.get(future.key) or [""])].append(at)
        n_threads = sum(worker["nthreads"] for worker in self.workers().values())
        size = max(1, min(most, len(futures) // (_TASKS_PER_THREAD * n_threads)))
        # Workers take turns. Given one worker's tasks first, Dask would move half of them.
        turns = [
            (at / len(own), own[at : at + size])
            for own in held.values()
            for at in range(0, len(own), size)
        ]
        return [batch for _, batch in sorted(turns)]

    def gather(self, futures: Any) -> Any:
        return self.client.gather(futures)

    def merge(self, combine: Callable[..., Any], futures: list[Future]) -> Any:
        """Combine large results in any order, as they finish, on the workers that hold them."""
        waiting: dict[Any, list[Future]] = defaultdict(list)
        finished = as_completed(futures)
        futures.clear()
        for batch in finished.batches():
            holders = self.client.who_has(batch)
            while batch:
                group = waiting[next(iter(holders.get(batch[-1].key, ())), None)]
                group.append(batch.pop())
                if len(group) == _FAN_IN:
                    group[:] = [self._soon(combine, *group)]
        return combine(*self.gather([self._soon(combine, *group) for group in waiting.values()]))

    def _soon(self, function: Callable[..., Any], *arguments: Any) -> Future:
        """A task that frees memory, and so goes before those that take more."""
        return self.client.submit(function, *arguments, pure=False, priority=1)

    def regroup(
        self, divided: list[Future], finish: Callable[..., Any], jobs: Sequence[Any]
    ) -> Iterable[tuple[int, Any]]:
        """Each job's index and `finish(job, *shares)`, where every partition has a share for each.

        A worker gets one job at a time, since a job may fill its memory.
        """
        shares = [
            self.client.map(getitem, divided, [index] * len(divided), pure=False, priority=1)
            for index in range(len(jobs))
        ]
        divided.clear()
        wait([share for own in shares for share in own])
        indices, running = iter(range(len(jobs))), as_completed()
        places: dict[Any, tuple[int, str]] = {}

        def start(index: int, worker: str) -> None:
            future = self.client.submit(
                finish,
                self.hold(jobs[index]),
                *shares[index],
                pure=False,
                workers=[worker],
                allow_other_workers=True,
            )
            shares[index], places[future.key] = [], (index, worker)
            running.add(future)

        for worker, index in zip(self.workers(), indices, strict=False):
            start(index, worker)
        for future in running:
            done, worker = places.pop(future.key)
            for index in islice(indices, 1):
                start(index, worker)
            yield done, self.gather(future)


def own_threads() -> int:
    """Within a task, the number of threads that its worker has."""
    return get_worker().state.nthreads


class _Sealed:
    """Keeps Dask from searching a value for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _opened(sealed: _Sealed) -> Any:
    return sealed.value
