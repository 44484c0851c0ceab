"""Work that leaves this process, under a joblib backend that the user has chosen."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import joblib
from sklearn.utils.parallel import Parallel, delayed

Result = TypeVar("Result")

_WORTH_SHARING = 10_000  # Bytes. Dask's backend sends a smaller argument along with every job.


def remote_jobs(n_jobs: int | None) -> int:
    """How many jobs at once the chosen backend would run in other processes; else 0."""
    backend, configured = joblib.parallel.get_active_backend(prefer="threads")
    if getattr(backend, "uses_threads", False) or n_jobs == 1:
        return 0
    wanted = n_jobs or configured or backend.default_n_jobs
    return 0 if wanted == 1 else backend.effective_n_jobs(wanted)


def run_remotely(
    function: Callable[[Any, Any], Result],
    shared: Any,
    n_bytes: int,
    items: Iterable[Any],
    n_jobs: int,
) -> Iterable[Result]:
    """`function(shared, item)` for each item, in order. `shared` takes about `n_bytes`."""
    backend, _ = joblib.parallel.get_active_backend()
    return_as = "generator" if backend.supports_return_generator else "list"
    parcel, parallel = _Parcel(shared, n_bytes), Parallel(n_jobs, return_as=return_as, batch_size=1)
    return parallel(delayed(_run_alone)(function, parcel, item) for item in items)


class _Parcel:
    """Dask's backend sends each worker such an argument once, however many jobs it gets."""

    def __init__(self, contents: Any, n_bytes: int) -> None:
        self.contents, self.n_bytes = contents, n_bytes

    def __sizeof__(self) -> int:
        return max(self.n_bytes, _WORTH_SHARING)


def _run_alone(function: Callable[[Any, Any], Result], parcel: _Parcel, item: Any) -> Result:
    """The other cores, and the other workers, have jobs of their own."""
    with joblib.parallel_config(backend="sequential", n_jobs=1):
        return function(parcel.contents, item)
