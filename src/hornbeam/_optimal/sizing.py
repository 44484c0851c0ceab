"""Chooses the number of leaves by cross-validation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hornbeam._metrics import LUCK, near_margin
from hornbeam._model.markers import LEAF
from hornbeam._numerics.tolerance import TOLERANCE
from hornbeam._optimal.local.rows import BinnedRows
from hornbeam._optimal.local.search import LocalSearch
from hornbeam._optimal.local.steps import best_of
from hornbeam._optimal.local.working_tree import SQUARES, SUM, WEIGHT, new_working_tree
from hornbeam._optimal.plans import AXIS, ONE_LEAF, Plan
from hornbeam._optimal.settings import SearchSettings
from hornbeam._threads import run_in_threads

SIZES = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_SIZES_PER_SEARCH = 3

# These were chosen on the tables of benchmarks/self_pruning.py.
_LARGE_LEAF = 15
"""A least leaf size for outliers or a rare class is tried only from so many rows."""
_CLEAR_SIZE = 16
"""Where cross-validation keeps so many leaves, there is little noise to overfit."""


class HeldOut(NamedTuple):
    """The losses of a tree on new rows."""

    loss: float
    squared_error: float
    """For classes the Brier score, which also reflects a rare class that no leaf predicts."""


def choose_settings(
    settings: SearchSettings, folds: Sequence[tuple[BinnedRows, BinnedRows]], large_leaf: int
) -> SearchSettings:
    """Each fold is its training rows and its held-out rows. It always has the fast search."""
    sizes = [size for size in SIZES if size < settings.max_leaves] + [settings.max_leaves]

    def tried(least_rows: int) -> tuple[int, NDArray[np.float64]]:
        """The best size, and its losses on the folds."""
        own = replace(settings, search="fast", least_rows=least_rows, n_threads=1, is_cautious=True)

        def score(fold: tuple[BinnedRows, BinnedRows]) -> list[HeldOut]:
            return _score_sizes(LocalSearch(fold[0], own), fold[1], sizes)

        scores = np.array(run_in_threads(score, folds, settings.n_threads))
        place = _best_place(*scores.transpose(2, 0, 1))
        return sizes[place], scores[:, place].sum(axis=1)

    least_rows, (size, losses) = settings.least_rows, tried(settings.least_rows)
    # Large leaves can make a proof take minutes where it took seconds.
    is_local = settings.search != "exact"
    if is_local and large_leaf >= max(_LARGE_LEAF, 2 * least_rows) and size < _CLEAR_SIZE:
        other_size, other_losses = tried(large_leaf)
        # Outliers in the held-out rows hide the gain, so large leaves win unless clearly worse.
        if other_size > 1 and (other_losses - losses).mean() <= _error(other_losses - losses):
            least_rows, size = large_leaf, other_size
    is_cautious = is_local and size < _CLEAR_SIZE
    return replace(settings, max_leaves=size, least_rows=least_rows, is_cautious=is_cautious)


def _score_sizes(search: LocalSearch, test: BinnedRows, sizes: list[int]) -> list[HeldOut]:
    tree = new_working_tree(max(search.rows, test, key=lambda rows: rows.n_rows), sizes[-1], 1)

    def leaf_sums(rows: BinnedRows, plan: Plan) -> NDArray[np.float64]:
        tree.start(rows, plan)
        return tree.sums.reshape(-1, tree.width)[: len(plan), :-1][plan[:, AXIS] == LEAF]

    scores = [
        _held_out(leaf_sums(search.rows, plan), leaf_sums(test, plan), test)
        for plan in _plans_from_largest(search, sizes)
    ]
    return scores[::-1]


def _plans_from_largest(search: LocalSearch, sizes: list[int]) -> Iterator[Plan]:
    """Only some sizes are searched. The others are cut from the next larger tree, or grown."""
    plan = ONE_LEAF
    for step, size in enumerate(reversed(sizes[1:])):
        if step % _SIZES_PER_SEARCH == 0:
            plan = search.pruned(search.search(size), size).plan
        else:
            grown = search.steps(search.smoothing).grown(search.rows, ONE_LEAF, size, size)
            plan = best_of(search.pruned(plan, size), grown).plan
        yield plan
    yield ONE_LEAF


def _held_out(known: NDArray[np.float64], new: NDArray[np.float64], test: BinnedRows) -> HeldOut:
    """From each leaf's sums over the training rows, and over the new ones."""
    n_classes, costs = test.targets.n_classes, test.targets.costs
    if not n_classes:
        means = known[:, SUM] / known[:, WEIGHT]
        loss = float((new[:, SQUARES] - means * (2 * new[:, SUM] - means * new[:, WEIGHT])).sum())
        return HeldOut(loss, loss)
    shares, weights = known / known.sum(axis=1, keepdims=True), new.sum(axis=1)
    brier = float(weights @ (1 + (shares * shares).sum(axis=1)) - 2 * (new * shares).sum())
    if len(costs):
        costs = costs.reshape(n_classes, n_classes)
        return HeldOut(float((new * costs.T[(shares @ costs).argmin(axis=1)]).sum()), brier)
    return HeldOut(float((weights - new[np.arange(len(new)), shares.argmax(axis=1)]).sum()), brier)


def _best_place(losses: NDArray[np.float64], squares: NDArray[np.float64]) -> int:
    """Among the sizes, from both parts of `HeldOut` by fold and size. The larger choice wins."""
    place = max(_near_the_best(losses), _near_the_best(squares))
    # On noise, some tree usually makes fewer mistakes than one leaf by luck. Few beat its Brier.
    saved, means = losses[:, 0] - losses[:, place], squares.mean(axis=0)
    is_real = means.min() < means[0] * (1 - TOLERANCE) or saved.mean() > LUCK * _error(saved)
    return place if is_real else 0


def _near_the_best(losses: NDArray[np.float64]) -> int:
    """The smallest tree that is about as good as the best."""
    # Each size's loss is averaged with its neighbours', to smooth out noise.
    padded = np.column_stack([losses[:, 1], losses[:, 1:], losses[:, -1]])
    evened = losses.copy()
    evened[:, 1:] = losses[:, 1:] / 2 + (padded[:, :-2] + padded[:, 2:]) / 4
    best = int(evened.mean(axis=0).argmin())
    means, raw = evened.mean(axis=0), losses.mean(axis=0)
    errors = _error(evened - evened[:, [best]])
    margins = near_margin(errors, means[0] - means[best])
    rounding = TOLERANCE * abs(means[0])
    is_near = means <= means[best] + margins + rounding
    place = int(is_near.argmax())
    # After a steep fall, smoothing has raised the loss of the first of the best sizes.
    return place - int(place > 1 and raw[place - 1] <= raw.min() + rounding)


def _error(losses: NDArray[np.float64]) -> Any:
    """The standard error of the mean over the folds."""
    return losses.std(axis=0, ddof=1) / np.sqrt(len(losses))
