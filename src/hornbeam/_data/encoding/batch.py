"""Reads a batch of neighbouring columns, and codes each the quickest way."""

from math import inf

import numpy as np

from hornbeam._data.encoding.column import FEW_VALUES, ZONES, Column, ColumnSummary, run_of
from hornbeam._data.encoding.interpolation import rank_by_interpolation
from hornbeam._data.encoding.radix import has_common_values, rank_by_sorting, rank_distinct
from hornbeam._data.table import flat_view
from hornbeam._jit import (
    Array,
    Float32s,
    Float64s,
    Record,
    Records,
    entry,
    inline,
    kernel,
    record,
)
from hornbeam._jit.simd import (
    LANES,
    bit_count,
    broadcast,
    gather_rows,
    greatest,
    inside_bits,
    lane_bits,
    lane_numbers,
    least,
    load,
    maximum,
    minimum,
    prefetch,
    rounded,
    store,
    to_int,
)

_TILE = 256  # Rows read at a time, so that a row-major table crosses the memory bus once.


@record
class ColumnBatch(Record):
    """Some neighbouring columns of a table."""

    source: Float32s | Float64s
    summaries: Records[ColumnSummary]
    column: Column
    always_reserve_zero: bool
    may_interpolate: bool
    row_step: int
    column_step: int
    first_column: int
    n_columns: int


def rank_columns(
    block: Array,
    first_column: int,
    codes: Array,
    summaries: Records[ColumnSummary],
    column: Column,
    always_reserve_zero: bool,
    may_interpolate: bool,
) -> None:
    """Fill the summaries of a block of columns, and `codes`, which has a run for each."""
    source, row_step, column_step = flat_view(block)
    column.codes = codes
    if not column.holds_doubles:
        column.values = codes.view(np.float32)
    batch = ColumnBatch(
        source=source,
        summaries=summaries,
        column=column,
        always_reserve_zero=always_reserve_zero,
        may_interpolate=may_interpolate,
        row_step=row_step,
        column_step=column_step,
        first_column=first_column,
        n_columns=block.shape[1],
    )
    rank_batch(batch)


@entry
def rank_batch(batch: ColumnBatch) -> None:
    column = batch.column
    _read(batch)
    for index in range(batch.n_columns):
        summary = batch.summaries[batch.first_column + index]
        column.at = index * run_of(column.n_rows)
        column.zones_at = (batch.first_column + index) * (ZONES + 1)
        _summarise(column, summary)
        summary.first = int(batch.always_reserve_zero | summary.is_category | (summary.blanks > 0))
        if summary.is_category:
            summary.least = 0.0
        has_few_steps = summary.most - summary.least < FEW_VALUES and not summary.has_fractions
        if summary.is_category or has_few_steps:
            _code_by_subtraction(column, summary)
        elif column.n_rows > FEW_VALUES and has_common_values(column):
            rank_distinct(column, summary)
        elif not (batch.may_interpolate and rank_by_interpolation(column, summary)):
            rank_by_sorting(column, summary, column.n_rows)


@kernel
def _read(batch: ColumnBatch) -> None:
    """Copy each column to its run of `values`. Its last cell also fills the spare lanes."""
    source, values, n_rows = batch.source, batch.column.values, batch.column.n_rows
    step, run, in_lanes = batch.row_step, run_of(n_rows), n_rows - n_rows % LANES
    tile = n_rows if step == 1 else _TILE
    for first in range(0, in_lanes, tile):
        for index in range(batch.n_columns):
            offset, ahead = index * batch.column_step, (_TILE + index % LANES) * step
            for row in range(first, minimum(first + tile, in_lanes), LANES):
                at = offset + row * step
                prefetch(source, at + ahead)
                here = (
                    load(source, at) if step == 1 else gather_rows(source, at, lane_numbers(), step)
                )
                store(values, index * run + row, here)
    last_rows = minimum(lane_numbers() + in_lanes, n_rows - 1)
    for index in range(batch.n_columns):
        here = gather_rows(source, index * batch.column_step, last_rows, step)
        store(values, index * run + in_lanes, here)


@inline
def _summarise(column: Column, summary: ColumnSummary) -> None:
    lows, highs, fractions, blanks = broadcast(inf), broadcast(-inf), 0, 0
    for row in range(0, column.n_rows, LANES):
        here = load(column.values, column.at + row)
        lows, highs = minimum(here, lows), maximum(here, highs)
        is_blank = lane_bits(here != here)
        fractions |= lane_bits(here != rounded(here)) ^ is_blank
        blanks += bit_count(is_blank & inside_bits(row, column.n_rows))
    summary.least, summary.most = least(lows), greatest(highs)
    summary.blanks, summary.has_fractions = blanks, fractions != 0


@inline
def _code_by_subtraction(column: Column, summary: ColumnSummary) -> None:
    values, codes, lowest, first = column.values, column.codes, summary.least, summary.first
    for row in range(0, column.n_rows, LANES):
        steps = load(values, column.at + row) - lowest
        store(codes, column.at + row, to_int(maximum(steps + first, 0.0)))
    summary.top = int(maximum(summary.most - lowest + first, 0.0))
