"""The predictor of a quantile forest."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.blocks import RowReader, blocks_of
from hornbeam._data.table import Table
from hornbeam._jit.simd import LANES
from hornbeam._model.batches import batches_of, roots_of
from hornbeam._model.tree import starts_of
from hornbeam._predict.binary_predictor import BinaryPredictor
from hornbeam._predict.distributions import NO_LEAF, Distributions, leaf_entries, quantile_ranks
from hornbeam._predict.predictor import Predictor
from hornbeam._progress import long_work
from hornbeam._threads import raise_if_cancelled, run_in_threads, thread_count

Floats = NDArray[np.float64]

MEDIAN = np.array([0.5])

_BLOCK_LEAVES, _BLOCK_CELLS = 2**18, 2**22


class LeafSamples(NamedTuple):
    """The training rows in each leaf. A node has as many as its `rows`, so pruning keeps them."""

    targets: Floats
    """By row and output."""
    rows: NDArray[Any]
    """The rows of each tree in turn, a leaf after a leaf."""
    counts: NDArray[Any] | None
    """How often the tree drew each of `rows`. None without a bootstrap."""
    weights: Floats | None
    """Of each row of `targets`. With a bootstrap they were the odds, and do not count again."""


class QuantilePredictor(Predictor):
    """Reads quantiles from the targets in a row's leaves. Its `values` are the medians."""

    def __init__(self, means: BinaryPredictor, samples: LeafSamples) -> None:
        super().__init__(means.model)
        self.means = means
        found = [np.unique(output, return_inverse=True) for output in samples.targets.T]
        self.distinct = [values for values, _ in found]
        self._ranks = [ranks.astype(np.int32) for _, ranks in found]
        self._distributions = [self._lay_out(samples, at) for at in range(len(found))]

    def _lay_out(self, samples: LeafSamples, output: int) -> Distributions:
        weights = np.ones(len(samples.targets)) if samples.weights is None else samples.weights
        done, n_nodes = 0, 0
        roots, lengths, ranks, reach = [], [], [], []
        for batch in batches_of(self.model):
            leaves = np.flatnonzero(batch["size"] == 1)
            sizes = batch["rows"].take(leaves)
            own = slice(done, done := done + int(sizes.sum()))
            rows = samples.rows[own].astype(np.intp)
            amounts = weights.take(rows) if samples.counts is None else samples.counts[own]
            entries = leaf_entries(sizes, self._ranks[output].take(rows), amounts, len(self.trees))
            lengths.append(np.zeros(len(batch["size"]), np.int32))
            lengths[-1][leaves] = entries[0]
            ranks.append(entries[1])
            reach.append(entries[2])
            roots += [n_nodes + root for root in roots_of(batch["size"])[:-1]]
            n_nodes += len(batch["size"])
        return Distributions(
            roots=np.array(roots, np.int64),
            starts=starts_of(np.concatenate(lengths)),
            ranks=np.pad(np.concatenate(ranks), (0, LANES)),
            reach=np.pad(np.concatenate(reach), (0, LANES)),
            n_ranks=len(self.distinct[output]),
        )

    def leaves(self, table: Table, n_jobs: int | None = 1) -> NDArray[np.intp]:
        return self.means.leaves(table, n_jobs)

    def values(self, table: Table, n_jobs: int | None = 1) -> Floats:
        return self.quantiles(table, MEDIAN, n_jobs)[..., 0]

    def quantiles(self, table: Table, levels: Floats, n_jobs: int | None = 1) -> Floats:
        """By row, output and level. `levels` are the same for every output, or a row for each."""
        levels = np.broadcast_to(levels, (len(self.distinct), levels.shape[-1]))
        found, rows = np.empty((table.n_rows, *levels.shape)), RowReader(table)

        def fill(block: slice) -> None:
            leaves = self.means.leaves(rows.table(block)).T
            for output, own in enumerate(levels):
                order = own.argsort()
                ranks, *_ = quantile_ranks(self._distributions[output], leaves, own.take(order))
                found[block, output, order] = self.distinct[output].take(ranks)

        self._in_blocks(fill, rows, n_jobs, "Quantiles")
        return found

    def out_of_bag(
        self,
        rows: RowReader,
        places: NDArray[np.intp],
        voters: NDArray[np.uint8],
        levels: Floats,
        n_jobs: int | None,
    ) -> tuple[Floats, Floats]:
        """Each training row's quantiles, and how deep its own target lies in its distribution.

        Inside the distribution, that is the share in the lesser tail. Outside, it is minus the
        distance. Both are by row and output, from the trees that did not draw the row, and NaN if
        there is none. `places` says where each row is in the `targets`.
        """
        shape = rows.n_rows, len(self.distinct)
        found, depths = np.empty((*shape, len(levels))), np.empty(shape)

        def fill(block: slice) -> None:
            skipped = block.start % 8
            bits = voters[:, block.start // 8 : block.stop // 8 + 1]
            votes = np.unpackbits(bits, 1, skipped + block.stop - block.start, "little")
            votes = votes[:, skipped:]
            leaves = self.means.leaves(rows.table(block), 1, np.packbits(votes, 1, "little")).T
            leaves += (votes.view(np.int8) ^ 1) * np.int8(NO_LEAF)
            for output, values in enumerate(self.distinct):
                own = self._ranks[output].take(places[block])
                ranks, tails, ends = quantile_ranks(
                    self._distributions[output], leaves, levels, own
                )
                found[block, output] = np.where(ranks < 0, np.nan, values.take(ranks))
                y, (least, greatest) = values.take(own), values.take(ends).T
                with np.errstate(over="ignore"):
                    inside = np.minimum(y - least, greatest - y)
                depths[block, output] = np.where(tails == 0, inside, tails)

        self._in_blocks(fill, rows, n_jobs, "Calibrating intervals")
        return found, depths

    def _in_blocks(
        self, fill: Callable[[slice], None], rows: RowReader, n_jobs: int | None, title: str
    ) -> None:
        most_rows = rows.n_rows if rows.is_sparse else _BLOCK_CELLS // rows.n_columns
        blocks = blocks_of(rows.n_rows, min(most_rows, _BLOCK_LEAVES // len(self.trees)))
        if len(blocks) == 1:
            return fill(blocks[0])

        def do(block: slice) -> None:
            raise_if_cancelled()
            fill(block)
            advance(block.stop - block.start)

        with long_work(title, rows.n_rows) as advance:
            run_in_threads(do, blocks, thread_count(n_jobs))
