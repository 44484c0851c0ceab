"""The bins: ranges of values that all partitions share.

Their edges come from a sample. They decide how many cells are fetched, never which split wins.
"""

from math import ceil, isqrt
from operator import getitem
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._distributed.kernels.cells import pack_merged
from hornbeam._distributed.nodes import DistributedNode
from hornbeam._distributed.partitions import Floats, Partitions

_FEWEST_EDGES, _MOST_EDGES = 4, 1 << 14
_SAMPLE_PER_EDGE = 8
_MOST_SUMS = 1 << 20  # For one node.
_MOST_DENSE_SUMS, _FEW_CODES = 1 << 16, 32  # For one unordered column.


class BinGrid(NamedTuple):
    """A column's bin 0 has its blanks. Each category has a bin, and so has each edge."""

    edges: dict[int, Floats]
    """For each ordered column, the greatest value of each bin. The last is infinity."""
    first_bin: NDArray[np.int64]
    """Where each column's bins start, and where the last end."""
    width: int
    """The sums of a bin: one for each class or one for the target, its weight, its rows."""
    sparse: dict[int, int]
    """The number of codes of each column that has too many for bins. It has only bin 0."""

    @property
    def n_bins(self) -> int:
        return int(self.first_bin[-1])

    def span(self, column: int) -> slice:
        return slice(*self.first_bin[column : column + 2])


def _edges_for(n_rows: int) -> int:
    """Noise moves a sum by about the root of the rows: smaller bins rule out little more."""
    return max(isqrt(n_rows) // 2, _FEWEST_EDGES)


def make_grid(data: Partitions) -> BinGrid:
    n_rows, width = data.n_rows, data.target.width + 2
    n_edges = min(_edges_for(n_rows), _MOST_EDGES, _MOST_SUMS // (width * data.n_columns))
    share = max(n_edges, _FEWEST_EDGES) * _SAMPLE_PER_EDGE / n_rows
    parts = data.cluster.map(getitem, data.samples, [slice(ceil(n * share)) for n in data.sizes])
    sample = np.concatenate(data.cluster.gather(parts))
    step = -(-len(sample) // max(n_edges, _FEWEST_EDGES))
    edges, sparse, sizes = {}, {}, []
    for column in range(data.n_columns):
        kind = data.schema.type_of(column)
        if not kind.is_unordered:
            edges[column] = _edges(sample[:, column].astype(np.float64), step)
        elif len(kind.categories) > max(_MOST_DENSE_SUMS // width, _FEW_CODES):
            sparse[column] = 1 + len(kind.categories)
        sizes.append(1 if column in sparse else 1 + len(edges.get(column, kind.categories)))
    return BinGrid(edges, np.cumsum([0, *sizes], dtype=np.int64), width, sparse)


def _edges(sample: Floats, step: int) -> Floats:
    """A common value gets a bin to itself, which then never has to be fetched."""
    values = np.sort(sample[sample == sample])
    chosen = values[step // 2 :: step]
    is_common = np.searchsorted(values, chosen, "right") - np.searchsorted(values, chosen) > 1
    return np.unique([*chosen, *_just_below(chosen[is_common]), *values[:1], *values[-1:], np.inf])


def _just_below(values: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.nextafter(values, -np.inf)


def least_values(edges: Floats) -> Floats:
    """The least value that each bin can hold."""
    with np.errstate(all="ignore"):
        return np.append(-np.inf, np.nextafter(edges[:-1], np.inf))


def grid_for(
    node: DistributedNode, grid: BinGrid, most_edges: int
) -> tuple[BinGrid, NDArray[np.int64]]:
    """The fewer bins that a node needs, and which of them each of the grid's is part of."""
    wanted, edges, merged = min(_edges_for(node.n_rows), most_edges), {}, []
    first_bin = np.zeros_like(grid.first_bin)
    for column, size in enumerate(np.diff(grid.first_bin)):
        own = np.arange(size)
        if column in grid.edges:
            fine = grid.edges[column]
            low, high = np.searchsorted(fine, node.ranges.get(column, (-np.inf, np.inf)))
            is_single, is_kept = least_values(fine) == fine, np.zeros(len(fine), np.bool_)
            is_kept[low:high] = (is_single | np.roll(is_single, -1))[low:high]
            is_kept[low : high : max(1, (high - low) // wanted)] = is_kept[[high, -1]] = True
            edges[column], own[1:] = fine[is_kept], 1 + is_kept.cumsum() - is_kept
        merged.append(first_bin[column] + own)
        first_bin[column + 1] = merged[-1][-1] + 1
    return grid._replace(edges=edges, first_bin=first_bin), pack_merged(np.concatenate(merged))
