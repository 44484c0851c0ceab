"""Work that leaves this process, under a joblib backend that the user has chosen."""

from typing import Any

import joblib

_WORTH_SHARING = 10_000  # Bytes. Dask's backend sends a smaller argument along with every job.


def remote_jobs(n_jobs: int | None) -> int:
    """How many jobs at once the chosen backend would run in other processes; else 0.

    A job that was itself sent out keeps its work, as the other workers have jobs of their own.
    """
    backend, configured = joblib.parallel.get_active_backend(prefer="threads")
    if getattr(backend, "uses_threads", False) or backend.nesting_level or n_jobs == 1:
        return 0
    wanted = n_jobs or configured or backend.default_n_jobs
    return 0 if wanted == 1 else backend.effective_n_jobs(wanted)


class Parcel:
    """What all jobs of a call share. Dask's backend sends such an argument once to each worker."""

    def __init__(self, contents: Any, n_cells: int) -> None:
        self.contents, self.n_cells = contents, n_cells

    def __sizeof__(self) -> int:
        return _WORTH_SHARING + 8 * self.n_cells
