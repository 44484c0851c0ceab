"""Grows many trees on one training set, a tree to a thread."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.weights import row_weights
from hornbeam._growth.bootstrap import Bootstrap
from hornbeam._growth.maker import TreeMaker
from hornbeam._growth.training import Training
from hornbeam._model.tree import Tree
from hornbeam._threads import row_ranges, run_in_threads

_ROWS_PER_CALL = 50_000  # Of all its trees. With fewer, Python's work for each call would show.


@dataclass(frozen=True, eq=False)
class Sampling:
    """Which rows each tree of a forest gets, and with what weights."""

    weights: NDArray[np.float64] | None
    """The weights of every tree's rows, when there is no bootstrap."""
    bootstrap: Bootstrap | None
    balances_each_sample: bool

    def grow(self, maker: TreeMaker, seeds: Sequence[int], n_threads: int) -> list[Tree]:
        if self.bootstrap is None:
            return maker.grow(seeds, self.weights, n_threads=n_threads)
        if not self.balances_each_sample:
            return maker.grow_on_samples(seeds, self.bootstrap, n_threads)
        samples = ((seed, self.bootstrap.counts(seed).astype(np.float64)) for seed in seeds)
        return [grow_on_counts(maker, seed, counts, True, n_threads) for seed, counts in samples]


def grow_on_counts(
    maker: TreeMaker, seed: int, counts: NDArray[np.float64], balances: bool, n_threads: int
) -> Tree:
    """The tree of a sample that has each row so many times."""
    if not balances:
        return maker.grow([seed], counts, are_counts=True, n_threads=n_threads)[0]
    training = maker.space.training
    labels = training.answers.reshape(len(counts), -1)
    balanced = row_weights(counts, "balanced", training.target, labels)
    return maker.grow([seed], balanced, n_threads=n_threads)[0]


def grow_trees(
    training: Training,
    sampling: Sampling,
    seeds: Sequence[int],
    n_threads: int,
    on_tree: Callable[[], object] = lambda: None,
) -> list[Tree]:
    """The tree of each seed. `on_tree` is called, from any thread, as each is finished."""
    own = threading.local()
    own.maker = TreeMaker(training, len(seeds))
    if not own.maker.worker.is_compiled:
        n_threads = 1
    n_rounds = -(-len(seeds) * training.table.n_rows // (_ROWS_PER_CALL * n_threads))

    def grow(span: tuple[int, int]) -> list[Tree]:
        if not hasattr(own, "maker"):
            own.maker = TreeMaker(training, 0)
        trees = sampling.grow(own.maker, seeds[slice(*span)], max(1, n_threads // len(seeds)))
        for _ in trees:
            on_tree()
        return trees

    batches = run_in_threads(grow, row_ranges(len(seeds), n_rounds * n_threads), n_threads)
    return [tree for batch in batches for tree in batch]
