"""What one partition gives to a search: its histograms, and the cells of live bins."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from hornbeam._cart.orders.moments import category_codes
from hornbeam._distributed.grid import BinGrid
from hornbeam._distributed.kernels.cells import bin_numbers, new_sums, sum_bins
from hornbeam._distributed.kernels.pooling import PooledWeights
from hornbeam._distributed.nodes import Placement
from hornbeam._distributed.partitions import Floats, Labels, TrainingRows, joined
from hornbeam._distributed.stored import Stored

BINS = -1
Sums = dict[tuple[int, int], Any]
"""By node and `BINS`, a histogram. By node and column, the sums of one of `BinGrid.sparse`."""


class Amounts(NamedTuple):
    """What each of some rows adds to which channel, and its weight, in its node's fixed point."""

    channel: NDArray[np.int32]
    amount: Floats
    weight: Floats


def amounts_of(criterion: Any, labels: Labels, rows: NDArray[np.int32]) -> Amounts:
    """From a criterion that has run on these rows."""
    weight = criterion.weight[: len(rows)]
    if isinstance(criterion, PooledWeights):
        return Amounts(labels.y.take(rows), weight, weight)
    return Amounts(np.zeros_like(rows), criterion.numbers.amount[: len(rows)], weight)


def bins_of(cells: Stored, grid: BinGrid) -> Stored:
    return Stored(bin_numbers(cells.whole(), grid.edges, grid.first_bin), cells.fit_id).settled()


class Binning(NamedTuple):
    """The histograms that one pass makes."""

    merged: Mapping[int, NDArray[np.int64]]
    """For each node, which of its own bins each of the grid's is part of: see `pack_merged`."""
    grid: BinGrid
    only_counts: bool
    """Whether a bin's weight and its number of rows are both just the sum of its channels."""

    def add(
        self, sums: Sums, cells: Stored, bins: Stored, nodes: Iterable[tuple[int, Any, Amounts]]
    ) -> None:
        """Add one partition's rows in some nodes."""
        table, columns, grid = bins.whole(), cells.columns(self.grid.sparse), self.grid
        for node, rows, amounts in nodes:
            if node not in self.merged:
                continue
            if (node, BINS) not in sums:
                sums[node, BINS] = new_sums(self.merged[node], grid.width - 2, self.only_counts)
            arrays = {"first_bin": grid.first_bin, "merged": self.merged[node], **amounts._asdict()}
            sum_bins(sums[node, BINS], self.only_counts, bins=table, rows=rows, **arrays)
            for column, n_codes in grid.sparse.items():
                own = _sparse_sums(columns[column][rows], amounts, (n_codes, grid.width))
                sums[node, column] = sums[node, column] + own if (node, column) in sums else own

    def in_full(self, sums: Floats) -> Floats:
        return np.column_stack([sums, *[sums.sum(axis=1)] * 2]) if self.only_counts else sums


def _sparse_sums(cells: NDArray[Any], amounts: Amounts, shape: tuple[int, int]) -> Any:
    """The lines of the categories, with only the classes that each has."""
    n_rows, last_fields = len(cells), np.array([-2, -1], np.int32) + shape[1]
    fields = np.append(amounts.channel, last_fields.repeat(n_rows))
    terms = np.concatenate([amounts.amount, amounts.weight, np.ones(n_rows)])
    return csr_array((terms, (np.tile(category_codes(cells), 3), fields)), shape)


def added(*parts: Mapping[Any, Any]) -> dict[Any, Any]:
    """The sums are whole numbers, so that their order cannot matter."""
    total: dict[Any, Any] = {}
    for part in parts:
        for node, sums in part.items():
            total[node] = total[node] + sums if node in total else sums
    return total


class Ranges(NamedTuple):
    """Rising ranges of one column's values. Each includes both of its ends."""

    lows: Floats
    highs: Floats


def fetch(
    cells: Sequence[Stored],
    labels: Sequence[Labels],
    placements: Sequence[Placement],
    requests: Mapping[int, Mapping[int, Ranges]],
) -> dict[tuple[int, int], TrainingRows]:
    """For each node and column that is asked for, the cells in its ranges, with their labels."""
    found = defaultdict(list)
    for stored, own_labels, placement in zip(cells, labels, placements, strict=True):
        columns = stored.columns(chain(*requests.values()))
        for node in requests.keys() & placement.keys():
            rows, _ = placement[node]
            for column, (lows, highs) in requests[node].items():
                values = columns[column].take(rows).astype(np.float64)
                near = np.flatnonzero((values >= lows[0]) & (values <= highs[-1]))
                near = near[values[near] >= lows[np.searchsorted(highs, values[near])]]
                found[node, column].append(TrainingRows(values[near], *own_labels.take(rows[near])))
    return {key: joined(parts) for key, parts in found.items()}
