"""Turns a batch of columns into codes: small integers in the order of each column's values."""

from hornbeam._engine.jit import Array, Record, Records, entry, inline, kernel, record
from hornbeam._engine.jit.lanes import (
    bit_length,
    bits_of,
    lowest_bit,
    maximum,
    minimum,
    rounded,
    where,
)
from hornbeam._engine.sorting import MAX_DIGIT_BITS, sort_words

FEW_VALUES = 1024
"""A column with at most this many values gets neighbouring codes, so that it can be counted."""

_MAGNITUDE = (1 << 63) - 1
_ROW_BITS = 30
_ROW_MASK = (1 << _ROW_BITS) - 1
_KEY_BITS = 3 * MAX_DIGIT_BITS
_TILE = 256  # Rows moved at a time, so that a row-major table crosses the memory bus once.


@record
class ColumnCodes(Record):
    is_category: bool
    least: float
    most: float
    blanks: int
    fractions: int
    """How many cells are not whole numbers, blanks among them."""
    used_bits: int
    """The bits that are set in any value."""
    smallest: int
    """The bits of the least magnitude above zero, less one."""
    first: int
    """The code of the least value: 1 where 0 stands for a blank."""
    top: int


@record
class Batch(Record):
    """Neighbouring columns. `values` and `codes` hold one run of `n_rows` for each."""

    source: Array
    columns: Records[ColumnCodes]
    short_cells: Array
    long_cells: Array
    """The codes of the whole table, row by row, go to whichever of these two is not empty."""
    values: Array
    codes: Array
    words: Array
    spare: Array
    counts: Array
    n_rows: int
    always_reserve_zero: bool
    row_step: int
    column_step: int
    first_column: int
    n_columns: int


@entry
def rank_batch(batch: Batch) -> None:
    for first in range(0, batch.n_rows, _TILE):
        for index in range(batch.n_columns):
            _read(batch, index, first, minimum(first + _TILE, batch.n_rows))
    for index in range(batch.n_columns):
        column = batch.columns[batch.first_column + index]
        column.first = int(batch.always_reserve_zero | column.is_category | (column.blanks > 0))
        if column.is_category:
            column.least = 0.0
        is_narrow = column.most - column.least < FEW_VALUES and column.fractions == column.blanks
        if is_narrow or column.is_category:
            _code_by_subtraction(batch, column, index * batch.n_rows)
        else:
            _sort(batch, column, index * batch.n_rows)
            _code_by_rank(batch, column, index * batch.n_rows)
    if len(batch.short_cells):
        _write(batch, batch.short_cells)
    else:
        _write(batch, batch.long_cells)


@inline
def _read(batch: Batch, index: int, first: int, stop: int) -> None:
    column = batch.columns[batch.first_column + index]
    source, step, offset = batch.source, batch.row_step, index * batch.column_step
    values, run = batch.values, index * batch.n_rows
    least, most, blanks, fractions = column.least, column.most, column.blanks, column.fractions
    used_bits, smallest = column.used_bits, column.smallest
    for row in range(first, stop):
        value = float(source[offset + row * step])
        values[run + row] = value
        least, most = minimum(value, least), maximum(value, most)
        blanks += value != value
        fractions += rounded(value) != value
        used_bits |= bits_of(value)
        smallest = minimum(smallest, (bits_of(value) - 1) & _MAGNITUDE)
    column.least, column.most, column.blanks, column.fractions = least, most, blanks, fractions
    column.used_bits, column.smallest = used_bits, smallest


@inline
def _code_by_subtraction(batch: Batch, column: ColumnCodes, run: int) -> None:
    values, codes, least, first = batch.values, batch.codes, column.least, column.first
    for at in range(run, run + batch.n_rows):
        codes[at] = int(maximum(values[at] - least + first, 0.0))
    column.top = int(maximum(column.most - least + first, 0.0))


@inline
def _key(value: float, base: int, unused: int) -> int:
    """An integer in the order of the value, rid of the low bits and small magnitudes none uses."""
    bits = bits_of(value)
    magnitude = maximum((bits & _MAGNITUDE) - base, 0) >> unused
    return where(bits < 0, -magnitude, magnitude)


@kernel
def _sort(batch: Batch, column: ColumnCodes, run: int) -> None:
    """Fill `words` with the known rows in order, under keys that are equal only for ties."""
    values, words = batch.values, batch.words
    unused = lowest_bit(column.used_bits & _MAGNITUDE | 1 << 52)
    base = column.smallest + 1 - (1 << unused)
    least, most = _key(column.least, base, unused), _key(column.most, base, unused)
    # Floats and integers of 32 bits nearly always fit whole. A double is sorted by its head first.
    dropped = maximum(bit_length((most >> 1) - (least >> 1) + 1) + 1 - _KEY_BITS, 0)
    least >>= dropped
    known = 0
    for row in range(batch.n_rows):
        value = values[run + row]
        head = where(value == value, (_key(value, base, unused) >> dropped) - least, 0)
        words[known] = head << _ROW_BITS | row
        known += value == value
    sort_words(words, 0, known, _ROW_BITS, batch.spare, batch.counts)
    first = 0
    while dropped and first < known:
        stop = _end_of_ties(words, first, known)
        if stop == first + 1:
            words[first] = first << _ROW_BITS | words[first] & _ROW_MASK
        else:
            for at in range(first, stop):
                row = words[at] & _ROW_MASK
                tail = _key(values[run + row], base, unused) & (1 << dropped) - 1
                words[at] = tail << _ROW_BITS | row
            sort_words(words, first, stop, _ROW_BITS, batch.spare, batch.counts)
            previous, place = -1, first
            for at in range(first, stop):
                place = where(words[at] >> _ROW_BITS == previous, place, at)
                previous = words[at] >> _ROW_BITS
                words[at] = place << _ROW_BITS | words[at] & _ROW_MASK
        first = stop


@inline
def _end_of_ties(words: Array, first: int, end: int) -> int:
    stop = first + 1
    while stop < end and words[stop] ^ words[first] <= _ROW_MASK:
        stop += 1
    return stop


@kernel
def _code_by_rank(batch: Batch, column: ColumnCodes, run: int) -> None:
    """Number the values in turn if they are few, else by the middle place of their ties.

    Equal ranges of the latter hold equally many rows, and a common value has a range to itself.
    """
    words, codes, known = batch.words, batch.codes, batch.n_rows - column.blanks
    if column.blanks:
        for at in range(run, run + batch.n_rows):
            codes[at] = 0
    rises = 0
    for at in range(1, known):
        rises += words[at] ^ words[at - 1] > _ROW_MASK
    lowest = column.first
    code, first = lowest - 1, 0
    while first < known:
        stop = _end_of_ties(words, first, known)
        code = where(rises < FEW_VALUES, code + 1, lowest + ((first + stop - 1) >> 1))
        codes[run + (words[first] & _ROW_MASK)] = code
        first += 1
        while first < stop:
            codes[run + (words[first] & _ROW_MASK)] = code
            first += 1
    column.top = code


@kernel
def _write(batch: Batch, cells: Array) -> None:
    codes, n_rows, width = batch.codes, batch.n_rows, len(batch.columns)
    for first in range(0, n_rows, _TILE):
        for index in range(batch.n_columns):
            column, run = batch.first_column + index, index * n_rows
            for row in range(first, minimum(first + _TILE, n_rows)):
                cells[row * width + column] = codes[run + row]
