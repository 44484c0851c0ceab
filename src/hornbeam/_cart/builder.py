"""Grows trees on one training set, one after another, reusing its working arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.bootstrap import NO_SAMPLE, Bootstrap, given_sample
from hornbeam._cart.grow.output import NodeChunk
from hornbeam._cart.node_chunks import join, separate
from hornbeam._cart.orders.driver import order_categories
from hornbeam._cart.scheduler import Scheduler
from hornbeam._cart.thread_state import ThreadState
from hornbeam._cart.training import Training, target_unit_for
from hornbeam._cart.weighing import Weighing, weighing_of
from hornbeam._cart.workspace import Workspace
from hornbeam._model.tree import Tree
from hornbeam._prune.pruning import prune_by_alpha

Weights = NDArray[np.float64] | None


class TreeBuilder:
    """Grows trees on the rows of weight above zero. Only a lone tree may have several threads.

    The trees of several seeds may come end to end in one `Tree`, which is quicker to pack.
    """

    def __init__(self, training: Training, n_trees: int = 1) -> None:
        self.space = Workspace(training)
        self.state = ThreadState(self.space, training.table.n_rows, n_trees)

    def grow(
        self, seeds: Sequence[int], weights: Weights, are_counts: bool = False, n_threads: int = 1
    ) -> list[Tree]:
        """A tree for each seed, all on the same weights."""
        self._choose_unit(weights)
        self._weigh(weights, weighing_of(weights, self.space.roots.n_rows, are_counts))
        order_categories(self.space, 1, lambda _: weights, n_copies=len(seeds))
        return self._trees(seeds, n_threads)

    def grow_on_samples(
        self, seeds: Sequence[int], bootstrap: Bootstrap, n_threads: int
    ) -> list[Tree]:
        """A tree for each seed, on the rows that the seed draws."""
        self._choose_unit(bootstrap.odds)
        counts = np.empty(bootstrap.n_rows)
        self.space.start_tree(counts, Weighing(bootstrap.size))
        self.space.roots.sample = bootstrap.sample(counts)
        order_categories(self.space, len(seeds), lambda at: bootstrap.counts(seeds[at]) * 1.0)
        return self._trees(seeds, n_threads)

    def grow_below(
        self, key: int, depth: int, weights: Weights, weighing: Weighing, n_threads: int
    ) -> list[NodeChunk]:
        """The subtree of a node that has all of the rows.

        Below depth 0, `space` must have been given the root's weight, loss and `target_unit`.
        At any depth, it must have been given the whole tree's `orders`.
        """
        self._weigh(weights, weighing)
        return self._chunks([key], depth, n_threads)

    def _choose_unit(self, weights: Weights) -> None:
        """A huge target on a row of no weight must not shrink the impurity of the others."""
        training = self.space.training
        if training.target_unit != 1 and weights is not None:
            span = np.ptp(training.y.reshape(len(weights), -1)[weights > 0])
            self.space.target_unit = target_unit_for(span, training.settings.traits)

    def _weigh(self, weights: Any, weighing: Weighing) -> None:
        self.space.start_tree(weights, weighing)
        self.space.roots.sample = NO_SAMPLE if weights is None else given_sample(weights)

    def _trees(self, seeds: Sequence[int], n_threads: int) -> list[Tree]:
        settings, chunks = self.space.training.settings, self._chunks(seeds, None, n_threads)
        joined = join(chunks, self.space, n_threads)
        if not settings.ccp_alpha:
            return [joined]
        return [prune_by_alpha(tree, settings.ccp_alpha) for tree in separate(joined)]

    def _chunks(self, seeds: Sequence[int], depth: int | None, n_threads: int) -> list[NodeChunk]:
        """`depth` is that of a subtree, and None for whole trees."""
        roots = self.space.roots
        roots.seeds, roots.n_started = np.array(seeds, np.int64), 0
        roots.depth, roots.is_subtree = depth or 0, depth is not None
        return Scheduler(self.state, n_threads).grow()
