"""Writing a file so that a failure leaves the old one whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Give a binary file that takes the place of `path` only if the block succeeds.

    A symbolic link is followed, and a file that is replaced keeps its permissions.
    """
    if Path(path).exists() and not Path(path).is_file():
        # A pipe or a device has no contents to protect, and must not be replaced by a file.
        with open(path, "wb") as stream:
            yield stream
        return

    target = Path(path).resolve()
    if target.exists():
        # Renaming would replace even a file that the user has made read-only.
        open(path, "ab").close()
    draft = target.with_name(f".hornbeam-{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if isinstance(error, OSError) and error.filename == str(draft):
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise
