"""What the user said about a file, and about the model to learn from it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FileOptions:
    """How to read a table file. None means that the file itself must show it."""

    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    skip_row: tuple[int, ...] = ()
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class TrainingOptions:
    """The role of each column, and the kind of model."""

    target: str
    model: str = "cart"
    task: str | None = None
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    weight: str | None = None
    seed: int = 0
    param: tuple[str, ...] = ()
