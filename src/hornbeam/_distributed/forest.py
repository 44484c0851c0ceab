"""Grows a forest over partitions: each tree's sample is drawn from all, and moved to one worker."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.bootstrap import sample_key
from hornbeam._cart.forest import grow_on_counts
from hornbeam._data.table import packed
from hornbeam._distributed.cluster import own_threads
from hornbeam._distributed.kernels.sampling import draws_within
from hornbeam._distributed.partitions import Floats, Labels, Partitions, TrainingRows, joined
from hornbeam._distributed.stored import Stored
from hornbeam._distributed.subtrees import Setup
from hornbeam._model.tree import Tree


class _Draws(NamedTuple):
    """The draws of `Bootstrap`, for rows that are not in one place."""

    n_rows: int
    size: int
    heaviest: float
    total_odds: float | None
    """None when the odds are even."""

    def counts(self, seed: int, first_row: int, n_rows: int, reach: Floats) -> NDArray[np.intp]:
        """How often each row of a partition is drawn. `reach` starts at the row before."""
        low, high = (first_row - 1) / self.n_rows, (first_row + n_rows + 1) / self.n_rows
        if self.total_odds is not None:
            low, high = reach[0], reach[-1]
        shares = draws_within(sample_key(seed), self.size, low, high)
        if self.total_odds is not None:
            return np.bincount(np.searchsorted(reach[1:], shares, "right"), minlength=n_rows)
        rows = np.minimum((shares * self.n_rows).astype(np.intp), self.n_rows - 1) - first_row
        return np.bincount(rows[(rows >= 0) & (rows < n_rows)], minlength=n_rows)


def _running_odds(labels: Labels, before: float, heaviest: float) -> Floats:
    """Carried on from the partition before, the sum is rounded just as on one machine."""
    assert labels.weights is not None
    return np.append(before, labels.weights / heaviest).cumsum()


def _odds_through(labels: Labels, before: float, heaviest: float) -> float:
    return float(_running_odds(labels, before, heaviest)[-1])


def _sample(
    stored: Stored,
    labels: Labels,
    first_row: int,
    odds_before: float,
    draws: _Draws,
    batches: Sequence[Sequence[int]],
) -> list[list[TrainingRows]]:
    """For each batch of seeds, the rows that each draws here, weighted by how often."""
    cells, reach = packed(stored.whole()), np.empty(0)
    if draws.total_odds is not None:
        reach = _running_odds(labels, odds_before, draws.heaviest) / draws.total_odds

    def drawn(seed: int) -> TrainingRows:
        counts = draws.counts(seed, first_row, len(cells), reach)
        rows = np.flatnonzero(counts)
        return TrainingRows(
            cells.take(rows, axis=0), labels.y[rows], counts[rows].astype(np.float64)
        )

    return [list(map(drawn, seeds)) for seeds in batches]


class _TreeBatch(NamedTuple):
    """One worker's job: the trees of some seeds."""

    seeds: Sequence[int]
    setup: Setup
    balances_each_sample: bool


def _grow_batch(batch: _TreeBatch, *shares: Sequence[TrainingRows]) -> list[Tree]:
    def grow(seed: int, rows: TrainingRows) -> Tree:
        assert rows.weights is not None
        builder = batch.setup.builder(rows)
        return grow_on_counts(
            builder, seed, rows.weights, batch.balances_each_sample, own_threads()
        )

    return [grow(seed, joined(parts)) for seed, *parts in zip(batch.seeds, *shares, strict=True)]


def has_even_odds(data: Partitions) -> bool:
    return data.weighing.are_equal and data.weighing.total == data.n_rows


def grow_forest(
    data: Partitions,
    setup: Setup,
    seeds: Sequence[int],
    size: int,
    balances_each_sample: bool,
    on_tree: Callable[[], object],
) -> list[Tree]:
    cluster, n_workers = data.cluster, len(data.cluster.workers())
    heaviest, odds = max(part.heaviest for part in data.weight_surveys), [0.0] * len(data.sizes)
    draws = _Draws(data.n_rows, size, heaviest, None)
    if not has_even_odds(data):
        chain: list[Any] = [0.0]
        for labels in data.labels:
            chain.append(cluster.client.submit(_odds_through, labels, chain[-1], heaviest))
        through = cluster.gather(chain[1:])
        odds, draws = [0.0, *through[:-1]], draws._replace(total_odds=through[-1])

    rows_each = min(size, data.n_rows)
    per_batch = min(data.rows_that_fit // rows_each, -(-len(seeds) // n_workers))
    batches = [seeds[first : first + per_batch] for first in range(0, len(seeds), per_batch)]
    # One pass draws samples that take about as much room as the data, or keep all workers busy.
    per_pass = n_workers * max(1, data.n_rows // (n_workers * per_batch * rows_each))
    inputs = data.cells, data.labels, list(accumulate(data.sizes[:-1], initial=0)), odds
    grown: dict[int, list[Tree]] = {}
    for first in range(0, len(batches), per_pass):
        own = batches[first : first + per_pass]
        divided = cluster.map(_sample, *inputs, draws=draws, batches=own)
        jobs = [_TreeBatch(batch, setup, balances_each_sample) for batch in own]
        for index, batch in cluster.regroup(divided, _grow_batch, jobs):
            grown[first + index] = batch
            for _ in batch:
                on_tree()
    return [tree for index in sorted(grown) for tree in grown[index]]
