"""Checks on the files that a command will write, made before any long work."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import hornbeam
from hornbeam._atomic import atomic_write
from hornbeam._files.messages import UserError, note, quoted

PICTURES = (".svg", ".png", ".pdf")
PAGES = (".html", ".htm")
TABLES = (".csv", ".tsv", ".xlsx", ".parquet", ".json", ".csv.gz", ".tsv.gz", ".json.gz")


def check_outputs(outputs: Iterable[str | None], inputs: Sequence[str | None]) -> None:
    """Refuse to write over an input under any of its names, or to write one file twice."""
    taken: set[Path] = set()
    for output in filter(None, outputs):
        path = Path(output)
        if path.is_file() and any(_is_same_file(path, source) for source in inputs if source):
            raise UserError(f"{output!r} is an input of this command. Write to another file.")
        if path.is_dir():
            raise UserError(f"{output!r} is a folder. Name a file in it.")
        if not path.parent.is_dir():
            raise UserError(
                f"There is no folder {str(path.parent)!r} to write {quoted(path.name)} in."
            )
        if path.resolve() in taken:
            raise UserError(f"{output!r} is named for two outputs.")
        taken.add(path.resolve())


def _is_same_file(path: Path, source: str) -> bool:
    with suppress(OSError):
        status = os.fstat(sys.stdin.fileno()) if source == "-" else os.stat(source)
        return os.path.samestat(path.stat(), status)
    return False


def check_ending(path: str | None, endings: Sequence[str], option: str) -> None:
    if path is not None and not path.lower().endswith(tuple(endings)):
        raise UserError(f"{option} writes a file that ends in {', '.join(endings)}, not {path!r}.")


def check_model_path(path: str | None) -> None:
    """A slip such as `-o data.csv` would put a model in the place of somebody's table or page."""
    others = (".csv", ".tsv", ".gz", ".parquet", ".xlsx", *PAGES, *PICTURES)
    if path is not None and (path == "-" or path.lower().endswith(others)):
        raise UserError(
            f"-o saves the model, so give it a name such as model.hornbeam, not {path!r}."
        )


@contextmanager
def output_stream(path: str | None) -> Iterator[Any]:
    """Bytes go to standard output, or to a file that appears only once it is whole."""
    if path is None or path == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    with atomic_write(path) as file:
        yield file
    note(f"Wrote {path}.")


def save_table(table: Any, path: str, sheet: str) -> None:
    """Write a small Arrow table of results. A figure that is undefined becomes an empty cell."""
    import pyarrow as pa  # Showing a model needs no Arrow, which is slow to import.

    from hornbeam._files.writing import write_table

    columns = {name: pa.array(cells, from_pandas=True) for name, cells in table.to_pydict().items()}
    # Excel shows other letters rightly only after a byte-order mark.
    with_bom = not str(table.to_pylist()).isascii()
    with output_stream(path) as stream:
        write_table([columns], stream, path, with_bom, sheet=sheet)


def save_model(model: Any, spelling: dict[str, Any], path: str) -> None:
    """Save a model with what `predict` has to know of its training file."""
    model.file_spelling_ = spelling
    hornbeam.save(model, path)
    note(f"Saved the model to {path}.")
