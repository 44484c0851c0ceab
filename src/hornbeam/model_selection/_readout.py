"""What tighter settings would answer, read off one grown tree or forest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._engine.prune.limits import Limits, StopFinder
from hornbeam._engine.prune.sums import add_shares
from hornbeam._model.model import Model
from hornbeam._model.pruning import predictions_of, stops_within, within_limits
from hornbeam._model.tree import Shares
from hornbeam.model_selection._metrics import Outcome, Truth

TREE_CELLS = 2**17
"""Answers of a tree to hold at once. Small batches stay in the processor's cache."""
FOREST_CELLS = 2**23
"""Sums of a forest to hold at once. Every batch walks all the trees again."""


class Size(NamedTuple):
    """All that tells apart the models which can be read off one."""

    limits: Limits
    n_trees: int


class Reading(NamedTuple):
    sizes: list[Size]
    n_leaves: NDArray[Any]
    """Per tree."""
    outcome: Outcome


def model_at(model: Model, size: Size) -> Model:
    """The model that fitting with these settings would have given."""
    trees = tuple(within_limits(tree, size.limits) for tree in model.trees[: size.n_trees])
    return replace(model, trees=trees)


def read_off(
    model: Model, leaves: NDArray[np.intp], sizes: Sequence[Size], truth: Truth, with_shares: bool
) -> Iterator[Reading]:
    """Each distinct size's answers, in batches. `leaves` has a column per tree."""
    counts: dict[Limits, set[int]] = {}
    for size in sorted(sizes):
        counts.setdefault(size.limits, set()).add(size.n_trees)
    if model.is_forest or with_shares:
        return _read_means(model, leaves, counts, truth)
    return _read_tree(model, leaves[:, 0], list(counts), truth)


def _batches(limits: list[Limits], length: int) -> Iterator[list[Limits]]:
    length = max(length, 1)
    return (limits[first : first + length] for first in range(0, len(limits), length))


def _read_tree(
    model: Model, leaves: NDArray[np.intp], limits: list[Limits], truth: Truth
) -> Iterator[Reading]:
    tree = model.trees[0]
    predictions = predictions_of(tree, model.target)[:, 0]
    for batch in _batches(limits, FOREST_CELLS // len(leaves)):
        stops, n_leaves = stops_within(StopFinder(batch, len(leaves)), tree, leaves)
        step = max(TREE_CELLS // len(leaves), 1)
        for first in range(0, len(batch), step):
            part = slice(first, first + step)
            outcome = Outcome(truth, predictions.take(stops[part]))
            yield Reading([Size(each, 1) for each in batch[part]], n_leaves[part], outcome)


def _read_means(
    model: Model, leaves: NDArray[np.intp], counts: dict[Limits, set[int]], truth: Truth
) -> Iterator[Reading]:
    """Add up the trees in the order that `predict` does, so that classes tie in the same way."""
    width = model.target.width
    for batch in _batches(list(counts), FOREST_CELLS // (len(leaves) * width)):
        finder = StopFinder(batch, len(leaves))
        totals, total_leaves = np.zeros((len(batch), len(leaves), width)), np.zeros(len(batch))
        for index in range(max(max(counts[limits]) for limits in batch)):
            tree, n_trees = model.trees[index], index + 1
            stops, n_leaves = stops_within(finder, tree, leaves[:, index])
            total_leaves += n_leaves
            if isinstance(tree.answers, Shares):
                add_shares(totals, stops, *tree.answers[:3])
            else:
                totals += tree.answers.take(stops, axis=0)
            if due := [at for at, limits in enumerate(batch) if n_trees in counts[limits]]:
                means = totals[due] / n_trees
                if model.target.classes is None:
                    outcome = Outcome(truth, means[..., 0])
                else:
                    outcome = Outcome(truth, means.argmax(axis=2), means)
                sizes = [Size(batch[at], n_trees) for at in due]
                yield Reading(sizes, total_leaves[due] / n_trees, outcome)
