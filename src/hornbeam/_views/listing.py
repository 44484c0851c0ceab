"""The base of results that are tables: they print, show in a notebook and have `to_frame`."""

import math
from collections.abc import Callable, Mapping, Sequence
from html import escape
from numbers import Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from hornbeam._model.spelling import printable
from hornbeam._views.terminal import terminal_width

Cells = Sequence[Any] | NDArray[Any]
Format = Callable[[Any], str]

ROWS_IN_REPR = 50
_BACKENDS = ("pandas", "polars", "pyarrow")


class Listing:
    """Named columns of one length. `print` shows every row; `repr` and a notebook the first 50.

    `formats` names the columns that a reader sees, in order, and how to spell a cell of each. By
    default all are shown, with `plain`. None and NaN are left empty. `to_frame` rounds nothing.
    """

    def __init__(
        self,
        columns: Mapping[str, Cells],
        formats: Mapping[str, Format] | None = None,
        title: str = "",
        notes: Sequence[str] = (),
    ) -> None:
        self._columns = columns
        self._formats = formats or dict.fromkeys(columns, plain)
        self._title = title
        self._notes = notes

    def __len__(self) -> int:
        return len(next(iter(self._columns.values())))

    def to_frame(self, backend: Any = "pandas") -> Any:
        """The exact figures, as a "pandas", "polars" or "pyarrow" table."""
        return frame_of(self._columns, backend)

    def __str__(self) -> str:
        return self._as_text(len(self))

    def __repr__(self) -> str:
        return self._as_text(ROWS_IN_REPR)

    def _repr_html_(self) -> str:
        texts = self._texts(ROWS_IN_REPR)
        sides = ["right" if self._holds_numbers(name) else "left" for name in texts]

        def line(tag: str, cells: Sequence[str]) -> str:
            pairs = zip(sides, map(escape, cells), strict=True)
            return "".join(f'<{tag} style="text-align:{s}">{text}</{tag}>' for s, text in pairs)

        head = line("th", list(map(printable, texts)))
        body = "".join(f"<tr>{line('td', row)}</tr>" for row in zip(*texts.values(), strict=True))
        title = f"<p><b>{escape(self._title)}</b></p>" if self._title else ""
        notes = "".join(f"<p>{escape(note)}</p>" for note in self._last_lines(ROWS_IN_REPR))
        # These classes keep a notebook from reading "$5 to $9" as a formula.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{title}<table><thead><tr>{head}</tr>'
            f"</thead><tbody>{body}</tbody></table>{notes}</div>"
        )

    def _texts(self, n_rows: int) -> dict[str, list[str]]:
        """What a reader sees of the first rows, by heading."""
        return {
            name: ["" if _is_blank(cell) else spell(cell) for cell in self._columns[name][:n_rows]]
            for name, spell in self._formats.items()
        }

    def _holds_numbers(self, name: str) -> bool:
        cells = self._columns.get(name, ())
        return isinstance(next((cell for cell in cells if cell is not None), 0), Real)

    def _last_lines(self, n_rows: int) -> list[str]:
        rest = len(self) - n_rows
        return [f"... and {rest:,} more, which print() shows."] * (rest > 0) + list(self._notes)

    def _aligned(self, texts: dict[str, list[str]]) -> list[str]:
        columns = [
            padded([printable(name), *cells], self._holds_numbers(name))
            for name, cells in texts.items()
        ]
        return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]

    def _as_text(self, n_rows: int) -> str:
        rows = self._aligned(self._texts(n_rows))
        return "\n".join([self._title] * bool(self._title) + rows + self._last_lines(n_rows))


def frame_of(columns: Mapping[str, Cells], backend: Any) -> Any:
    if isinstance(backend, str) and backend not in _BACKENDS:
        raise ValueError(f"backend must be one of {_BACKENDS}, not {backend!r}.")
    return nw.from_dict(dict(columns), backend=backend).to_native()


def plain(cell: Any) -> str:
    """Text as it was typed, and a float to four digits or all of its whole part."""
    if isinstance(cell, float | np.floating):
        return f"{cell:,.0f}" if 1e3 <= abs(float(cell)) < 1e15 else f"{cell + 0.0:.4g}"
    return printable(cell)


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, float | np.floating) and math.isnan(cell))


def padded(texts: list[str], to_right: bool) -> list[str]:
    widths = list(map(terminal_width, texts))
    widest = max(widths)
    gaps = [" " * (widest - width) for width in widths]
    return [gap + text if to_right else text + gap for text, gap in zip(texts, gaps, strict=True)]
