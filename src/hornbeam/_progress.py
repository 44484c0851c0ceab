"""The progress bar that `verbose` asks for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress_bar(title: str, total: int, unit: str, verbose: int) -> Iterator[Callable[[], object]]:
    """Gives the function to call after each step."""
    if not verbose:
        yield lambda: None
        return
    from tqdm.auto import tqdm

    with tqdm(desc=title, total=total, unit=unit) as bar:
        yield bar.update
