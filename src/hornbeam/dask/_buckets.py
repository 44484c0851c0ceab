"""Ranges of values that all partitions share, and each partition's passes over its own rows.

The edges come from a sample. They decide how many rows have to be fetched, never which split wins.
"""

from collections.abc import Mapping
from itertools import accumulate
from math import ceil, isqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.table import packed
from hornbeam._engine.partitions.cells import (
    Bucketing,
    Picking,
    Tally,
    find_buckets,
    pick_cells,
    sum_buckets,
)
from hornbeam.dask._nodes import Agreement, Placement
from hornbeam.dask._partitions import Floats, Labels, Partitions

_FEWEST_EDGES, _MOST_EDGES = 4, 1 << 14
_SAMPLE_PER_EDGE = 8
_MOST_SUMS = 1 << 20  # For one node.
_BLOCK_CELLS = 1 << 17


class Grid(NamedTuple):
    """A column's bucket 0 has its blanks. Each category has a bucket, and so has each edge."""

    edges: dict[int, Floats]
    """For each ordered column, the greatest value of each bucket. The last is infinity."""
    first_bucket: NDArray[np.int64]
    """Where each column's buckets start, and where the last end."""
    width: int
    """The sums of a bucket: one for each class or one for the target, its weight, its rows."""

    @property
    def n_buckets(self) -> int:
        return int(self.first_bucket[-1])

    def span(self, column: int) -> slice:
        return slice(*self.first_bucket[column : column + 2])


def make_grid(data: Partitions, placements: list[Any]) -> Grid:
    """`placements` have the root alone."""
    n_rows, width = sum(part.n_rows for part in data.weight_surveys), data.target.width + 2
    # Noise moves a sum by about the root of the rows: smaller buckets could rule out little more.
    n_edges = min(isqrt(n_rows) // 2, _MOST_EDGES, _MOST_SUMS // (width * data.n_columns))
    share = max(n_edges, _FEWEST_EDGES) * _SAMPLE_PER_EDGE / n_rows
    parts = data.cluster.map(_sample, data.cells, placements, range(len(placements)), share=share)
    sample = np.concatenate(data.cluster.gather(parts))
    step = max(1, len(sample) // max(n_edges, _FEWEST_EDGES))
    edges, sizes = {}, []
    for column in range(data.n_columns):
        kind = data.schema.type_of(column)
        if not kind.is_unordered:
            edges[column] = _edges(sample[:, column].astype(np.float64), step)
        sizes.append(1 + len(edges.get(column, kind.categories)))
    return Grid(edges, np.array(list(accumulate(sizes, initial=0)), np.int64), width)


def _sample(cells: NDArray[Any], placement: Placement, seed: int, share: float) -> NDArray[Any]:
    rows = placement.get(0, np.empty(0, np.int32))
    return cells[np.random.default_rng(seed).choice(rows, ceil(len(rows) * share))]


def _edges(sample: Floats, step: int) -> Floats:
    """A common value gets a bucket to itself, which then never has to be fetched."""
    values = np.sort(sample[sample == sample])
    chosen = values[step // 2 :: step]
    is_common = np.searchsorted(values, chosen, "right") - np.searchsorted(values, chosen) > 1
    return np.unique([*chosen, *_just_below(chosen[is_common]), *values[:1], *values[-1:], np.inf])


def _just_below(values: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.nextafter(values, -np.inf)


def holds_one_value(edges: Floats) -> NDArray[np.bool_]:
    return _just_below(edges) == np.append(-np.inf, edges[:-1])


def bucket_numbers(cells: NDArray[Any], grid: Grid) -> NDArray[Any]:
    """The bucket of each cell, within its column."""
    (n_rows, n_columns), cells = cells.shape, packed(cells)
    is_short = np.diff(grid.first_bucket).max() <= 1 << 16
    buckets = np.empty(cells.shape, np.uint16 if is_short else np.uint32)
    for column in range(n_columns):
        if column not in grid.edges:
            buckets[:, column] = np.nan_to_num(cells[:, column] + 1)
    padded = {
        column: np.append(edges, np.full((1 << (len(edges) - 1).bit_length()) - len(edges), np.inf))
        for column, edges in grid.edges.items()
    }
    flat = {"cells": cells.reshape(-1), "buckets": buckets.reshape(-1)}
    job = Bucketing(**flat, edges=np.empty(0), n_columns=n_columns)
    find = find_buckets.choose(job, 0, 0, 0, steps=8 * cells.size)
    block = max(1024, _BLOCK_CELLS // n_columns)
    for first in range(0, n_rows, block):
        for column, edges in padded.items():
            job.edges = edges
            find(job, column, first, min(first + block, n_rows))
    return buckets


class Amounts(NamedTuple):
    """What each of some rows adds to which channel, and its weight, in its node's fixed point."""

    channel: NDArray[np.int32]
    amount: Floats
    weight: Floats


def _amounts(criterion: Any, labels: Labels, rows: NDArray[Any], is_classes: bool) -> Amounts:
    weight = criterion.weight[: len(rows)]
    if is_classes:
        return Amounts(labels.answers[rows], weight, weight)
    return Amounts(np.zeros(len(rows), np.int32), criterion.numbers.amount[: len(rows)], weight)


def bucket_sums(
    buckets: NDArray[Any], labels: Labels, placement: Placement, agreement: Agreement, grid: Grid
) -> dict[int, Floats]:
    found = {}
    for node, criterion in agreement.criteria(labels, placement):
        rows = packed(placement[node])
        found[node] = sums = np.zeros((grid.n_buckets, grid.width))
        tally = Tally(
            buckets=packed(buckets).reshape(-1),
            first_bucket=grid.first_bucket[:-1].copy(),
            rows=rows,
            **_amounts(criterion, labels, rows, agreement.n_classes > 0)._asdict(),
            sums=sums.reshape(-1),
            width=grid.width,
        )
        sum_buckets(tally, steps=4 * len(rows) * buckets.shape[1])
    return found


def added(*parts: Mapping[int, Floats]) -> dict[int, Floats]:
    """The sums are whole numbers, so that their order cannot matter."""
    total: dict[int, Floats] = {}
    for part in parts:
        for node, sums in part.items():
            total[node] = total[node] + sums if node in total else sums
    return total


class Request(NamedTuple):
    """The buckets of one node whose cells are wanted, and how many cells those are in all."""

    buckets: NDArray[np.intp]
    n_cells: int


class Fetched(NamedTuple):
    column: NDArray[np.int32]
    value: NDArray[Any]
    channel: NDArray[np.int32]
    amount: Floats
    weight: Floats


def fetch(
    cells: NDArray[Any],
    buckets: NDArray[Any],
    labels: Labels,
    placement: Placement,
    agreement: Agreement,
    requests: Mapping[int, Request],
    first_bucket: NDArray[np.int64],
) -> dict[int, Fetched]:
    found = {}
    for node, criterion in agreement.criteria(labels, placement):
        rows, request = packed(placement[node]), requests[node]
        is_live = np.zeros(first_bucket[-1], np.bool_)
        is_live[request.buckets] = True
        numbers, columns = np.empty((2, request.n_cells), np.int32)
        job = Picking(
            buckets=packed(buckets).reshape(-1),
            first_bucket=first_bucket[:-1].copy(),
            rows=rows,
            is_live=is_live,
            columns=np.flatnonzero(np.logical_or.reduceat(is_live, first_bucket[:-1])),
            found_numbers=numbers,
            found_columns=columns,
        )
        count = pick_cells(job, steps=3 * len(rows) * len(job.columns))
        numbers, columns = numbers[:count], columns[:count].copy()
        amounts = _amounts(criterion, labels, rows, agreement.n_classes > 0)
        values = cells[rows[numbers], columns]
        found[node] = Fetched._make([columns, values, *(part[numbers] for part in amounts)])
    return found
