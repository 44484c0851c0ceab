"""Grows many trees on one training set, a tree to a thread."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.weights import row_weights
from hornbeam._growth.bootstrap import Bootstrap
from hornbeam._growth.training import Training
from hornbeam._growth.workers import Cancelled, TreeMaker
from hornbeam._model.tree import Tree
from hornbeam._threads import run_in_threads


@dataclass(frozen=True, eq=False)
class Sampling:
    """Which rows each tree of a forest gets, and with what weights."""

    weights: NDArray[np.float64] | None
    """The weights of every tree's rows, when there is no bootstrap."""
    bootstrap: Bootstrap | None
    balances_each_sample: bool

    def grow(self, maker: TreeMaker, seed: int, n_threads: int) -> Tree:
        if self.bootstrap is None:
            return maker.grow(seed, self.weights, n_threads=n_threads)
        counts = self.bootstrap.counts(seed).astype(np.float64)
        return grow_on_counts(maker, seed, counts, self.balances_each_sample, n_threads)


def grow_on_counts(
    maker: TreeMaker, seed: int, counts: NDArray[np.float64], balances: bool, n_threads: int
) -> Tree:
    """The tree of a sample that has each row so many times."""
    if not balances:
        return maker.grow(seed, counts, are_counts=True, n_threads=n_threads)
    training = maker.space.training
    labels = training.answers.reshape(len(counts), -1)
    balanced = row_weights(counts, "balanced", training.target, labels)
    return maker.grow(seed, balanced, n_threads=n_threads)


def grow_trees(
    training: Training,
    sampling: Sampling,
    seeds: Sequence[int],
    n_threads: int,
    on_tree: Callable[[], object] = lambda: None,
) -> list[Tree]:
    """The tree of each seed. `on_tree` is called, from any thread, as each is finished."""
    stop, own = threading.Event(), threading.local()
    own.maker = TreeMaker(training, len(seeds), stop)
    if not own.maker.is_compiled:
        n_threads = 1

    def grow(seed: int) -> Tree | None:
        try:
            if not hasattr(own, "maker"):
                own.maker = TreeMaker(training, 0, stop)
            tree = sampling.grow(own.maker, seed, max(1, n_threads // len(seeds)))
        except Cancelled:
            return None  # The thread that set `stop` raises the cause.
        on_tree()
        return tree

    try:
        return [tree for tree in run_in_threads(grow, seeds, n_threads) if tree is not None]
    finally:
        stop.set()
