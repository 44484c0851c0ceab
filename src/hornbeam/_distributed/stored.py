"""A partition's large arrays, which spill to disk once and are then read in place.

Dask reads an ordinary spilled value back whole, and writes it again to make room for the next.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from distributed import get_worker
from distributed.metrics import context_meter
from distributed.protocol import dask_deserialize, dask_serialize
from numpy.typing import NDArray

_folders: dict[str, Path] = {}
"""Where each fit may spill in this process. Only a task can find that out."""


class Stored:
    """A 2-D array that never changes. Dask decides when it leaves memory."""

    def __init__(self, content: NDArray[Any] | Path, fit_id: str) -> None:
        self.content, self.fit_id = content, fit_id

    def __sizeof__(self) -> int:
        return 0 if isinstance(content := self.content, Path) else content.nbytes

    def __reduce__(self) -> tuple[Any, ...]:
        return Stored, (self._array(), self.fit_id)

    def _array(self) -> NDArray[Any]:
        if isinstance(content := self.content, Path):
            return np.asarray(np.load(content, mmap_mode="c"))  # Kernels take no read-only array.
        return content

    def settled(self) -> "Stored":
        """Call this in a task, so that the fit's arrays can spill on that task's worker."""
        if self.fit_id not in _folders:
            folder = Path(get_worker().local_directory, self.fit_id)
            folder.mkdir(exist_ok=True)
            _folders[self.fit_id] = folder
        return self

    def _count(self, array: NDArray[Any]) -> NDArray[Any]:
        if isinstance(self.settled().content, Path):
            context_meter.digest_metric("disk-read", array.nbytes, "bytes")
        return array

    def whole(self) -> NDArray[Any]:
        return self._count(self._array())

    def columns(self, wanted: Iterable[int]) -> dict[int, NDArray[Any]]:
        """Of a column-major array, no others are read from the disk."""
        array = self._array()
        return {column: self._count(array[:, column]) for column in set(wanted)}


@dask_serialize.register(Stored)
def _spill(stored: Stored, context: Any = None) -> tuple[dict[str, str], list[bytes]]:
    """Only a message has a context. Then, or with no folder, Dask goes on to pickle the array."""
    if context is not None:
        raise NotImplementedError
    if not isinstance(stored.content, Path):
        if (folder := _folders.get(stored.fit_id)) is None or not folder.exists():
            raise NotImplementedError
        path = folder / f"{uuid4().hex}.npy"
        try:
            np.save(path, stored.content)
        except OSError:
            path.unlink(missing_ok=True)
            raise
        context_meter.digest_metric("disk-write", stored.content.nbytes, "bytes")
        stored.content = path
    return {"path": str(stored.content), "fit_id": stored.fit_id}, []


@dask_deserialize.register(Stored)
def _unspill(header: dict[str, str], frames: list[bytes]) -> Stored:
    return Stored(Path(header["path"]), header["fit_id"])


def remove_files(fit_id: str, dask_worker: Any) -> None:
    _folders.pop(fit_id, None)
    shutil.rmtree(Path(dask_worker.local_directory, fit_id), ignore_errors=True)
