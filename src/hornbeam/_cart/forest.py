"""Grows many trees on one training set, a tree to a thread."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from math import ceil

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.bootstrap import Bootstrap
from hornbeam._cart.builder import TreeBuilder
from hornbeam._cart.training import Training
from hornbeam._data.weights import row_weights
from hornbeam._jit.simd import LANES
from hornbeam._model.batches import PackedTrees, pack_trees
from hornbeam._model.model import Model
from hornbeam._model.tree import Tree
from hornbeam._threads import row_ranges, run_in_threads, thread_count

# The rows of one call, for all its trees and groups of columns. With few, Python's work would show.
_LEAST_ROWS, _MOST_ROWS = 30_000, 100_000
_WORTH_PACKING = 8_000  # Nodes. Fewer wait to be packed with their neighbours.


@dataclass(frozen=True, eq=False)
class Sampling:
    """Which rows each tree of a forest gets, and with what weights."""

    weights: NDArray[np.float64] | None
    """The weights of every tree's rows, when there is no bootstrap."""
    bootstrap: Bootstrap | None
    balances_each_sample: bool

    def grow(self, builder: TreeBuilder, seeds: Sequence[int], n_threads: int) -> list[Tree]:
        if self.bootstrap is None:
            return builder.grow(seeds, self.weights, n_threads=n_threads)
        if not self.balances_each_sample:
            return builder.grow_on_samples(seeds, self.bootstrap, n_threads)
        samples = ((seed, self.bootstrap.counts(seed).astype(np.float64)) for seed in seeds)
        return [grow_on_counts(builder, seed, counts, True, n_threads) for seed, counts in samples]


def grow_on_counts(
    builder: TreeBuilder, seed: int, counts: NDArray[np.float64], balances: bool, n_threads: int
) -> Tree:
    """The tree of a sample that has each row so many times."""
    if not balances:
        return builder.grow([seed], counts, are_counts=True, n_threads=n_threads)[0]
    training = builder.space.training
    labels = training.y.reshape(len(counts), -1)
    balanced = row_weights(counts, "balanced", training.target, labels)
    return builder.grow([seed], balanced, n_threads=n_threads)[0]


def grow_trees(
    training: Training,
    sampling: Sampling,
    seeds: Sequence[int],
    n_threads: int,
    on_tree: Callable[[], object] = lambda: None,
) -> Sequence[Tree]:
    """The tree of each seed. `on_tree` is called, from any thread, as each is finished."""
    own = threading.local()
    # Threads that share a tree wait for each other, so each needs a core of its own.
    n_each = max(1, min(n_threads, thread_count(-1)) // max(len(seeds), 1))

    def grow(span: tuple[int, int]) -> Sequence[Tree]:
        if not hasattr(own, "builder"):
            own.builder = TreeBuilder(training, len(seeds))
        batch = seeds[slice(*span)]
        trees = sampling.grow(own.builder, batch, n_each if len(batch) == 1 else 1)
        for _ in batch:
            on_tree()
        is_large = sum(tree.n_nodes for tree in trees) >= _WORTH_PACKING
        return _packed(training, trees) if is_large else trees

    spans = row_ranges(len(seeds), _batch_count(training, len(seeds)))
    return packed_together(training, run_in_threads(grow, spans, n_threads))


def _batch_count(training: Training, n_trees: int) -> int:
    """It does not depend on the number of threads, as the stored form of a forest must not."""
    n_groups = ceil(min(training.settings.max_features, training.table.n_columns) / LANES)
    n_rows = n_trees * training.table.n_rows * n_groups
    count = max(ceil(n_rows / _MOST_ROWS), min(ceil(n_rows / _LEAST_ROWS), 32))
    return count + (count & 1) if n_rows > _LEAST_ROWS // 4 else 1


def _packed(training: Training, trees: Sequence[Tree]) -> PackedTrees:
    return pack_trees(Model(training.schema, training.target, trees, training.settings.criterion))


def packed_together(training: Training, parts: Iterable[Sequence[Tree]]) -> PackedTrees:
    batches = []
    for are_packed, run in groupby(parts, key=lambda part: isinstance(part, PackedTrees)):
        for trees in run if are_packed else [list(chain(*run))]:
            batches += _packed(training, trees).batches
    return PackedTrees(batches, training.target.width)
