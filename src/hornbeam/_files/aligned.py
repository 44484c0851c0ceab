"""Columns that spaces set apart, as in printed tables and the data sets of many courses."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TextIO

from hornbeam._files.delimited import DelimitedReader
from hornbeam._files.header import Expected, keys_of
from hornbeam._files.options import SPACES, FileOptions
from hornbeam._files.rows import Record

_QUOTED = r'"((?:[^"]++|"")*+)"(?!\S)'
# Any gap separates cells, or else only a wide gap does, and a cell may hold single spaces.
_CELLS = [re.compile(rf"{_QUOTED}|({word})") for word in (r"\S+", r"\S+(?: \S+)*")]


def _splits(line: str, has_quotes: bool = True) -> Iterator[list[str]]:
    """The cells of a line, in each of the two ways."""
    if has_quotes and '"' in line:
        for pattern in _CELLS:
            yield [word or quoted.replace('""', '"') for quoted, word in pattern.findall(line)]
    else:
        yield line.split()
        yield re.split(r"\s{2,}|\t", line.strip())


def _usual_width(lines: Sequence[str], has_quotes: bool = True) -> tuple[int, int]:
    """The number of cells that most lines can have, and how many can have it."""
    counts = Counter(n for line in lines for n in set(map(len, _splits(line, has_quotes))) if n > 1)
    return max(counts.items(), key=lambda item: item[::-1], default=(1, 0))


def are_aligned(lines: Sequence[str], delimiter: str, expected: Expected) -> bool:
    """Whether spaces make a better table of these lines than `delimiter` does."""
    if not lines or keys_of(lines[:1]) & keys_of(expected.names):
        return False  # one column, whose name has spaces
    if expected.layouts and all(len(layout) == 1 for layout in expected.layouts):
        return False
    if delimiter != "\t" and all(delimiter in line for line in (lines[0], *lines[-3:])):
        return False
    width, n_fitting = _usual_width(lines)
    # Below a title, cells may hold as many spaces as it does. A comma in a number is no delimiter.
    bare = re.compile(rf"(?<!\d){re.escape(delimiter)}|{re.escape(delimiter)}(?!\d)")
    if delimiter != "\t" and all(
        line.count(delimiter) >= width and bare.search(line) for line in lines[-3:]
    ):
        return False
    n_delimited = sum(delimiter in line for line in lines)
    if delimiter == "\t" and 2 * n_delimited > len(lines):
        # A tab may stand before a last column of names.
        is_one_tab = all(line.count("\t") == 1 for line in lines)
        return is_one_tab and n_fitting == len(lines) and all("  " in line for line in lines)
    first_widths = set(map(len, _splits(lines[0])))
    if first_widths == {1} and not any("  " in line for line in lines):
        return False  # one column of text, such as 1 Mar 2024
    if width in first_widths and delimiter not in lines[0]:
        return n_fitting >= 0.8 * len(lines)
    # Below a title, or a header that does not name the index. Two words may be one column of text.
    return width > 2 and 2 * n_fitting > len(lines) > 2 * n_delimited


class AlignedReader(DelimitedReader):
    """Each line is a row. No cell can be empty, since nothing would show where it is."""

    def __init__(self, text: TextIO, options: FileOptions, sample: Sequence[str]) -> None:
        super().__init__(text, SPACES, options)
        self._has_quotes = options.quotes is not False
        self._width, _ = _usual_width(sample, self._has_quotes)
        self._awaits_header = not options.no_header

    def records(self, lines: list[str]) -> Iterator[Record]:
        for number, line in enumerate(lines, self.lines_read + 1):
            self.lines_read = number
            if number not in self.skipped and not line.isspace():
                yield number, self._cells(line)

    def _cells(self, line: str) -> list[str]:
        if self._awaits_header:
            line = line.removeprefix("# ")  # as NumPy writes a header
        for cells in _splits(line, self._has_quotes):
            if len(cells) == self._width:
                self._awaits_header = False
                return cells
        for cells in _splits(line, self._has_quotes):
            # R and pandas print no name over the index.
            if self._awaits_header and len(cells) == self._width - 1:
                self._awaits_header = False
                return ["", *cells]
        return cells if self._awaits_header else next(_splits(line, self._has_quotes))

    def _quickly(self, block: str, names: list[str]) -> None:
        return None
