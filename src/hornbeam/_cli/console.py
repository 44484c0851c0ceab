"""Results on standard output; notes, progress and errors on standard error."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from hornbeam._views.listing import padded

_TICK = 0.5


@contextmanager
def progress(description: str, unit: str, total: int | None = None) -> Iterator[Any]:
    """A bar that appears on a terminal once the work has taken a moment."""
    from tqdm import tqdm

    style = {"desc": description, "unit": f" {unit}", "unit_scale": total is None, "leave": False}
    with tqdm(total=total, disable=None, delay=_TICK, miniters=0, smoothing=0, **style) as bar:
        done = threading.Event()

        def tick() -> None:  # One step may take long, and the clock shows that it is alive.
            while not done.wait(_TICK):
                bar.update(0)

        ticker = threading.Thread(target=tick, daemon=True)
        ticker.start()
        try:
            yield bar
        finally:
            done.set()
            ticker.join()


def aligned(rows: Iterable[Sequence[str]], indent: str = "") -> str:
    """Lines of a table: the first column to the left, the others to the right."""
    cells = [[text if text.isprintable() else repr(text)[1:-1] for text in row] for row in rows]
    columns = [padded(list(column), at > 0) for at, column in enumerate(zip(*cells, strict=True))]
    return "\n".join((indent + "  ".join(row)).rstrip() for row in zip(*columns, strict=True))
