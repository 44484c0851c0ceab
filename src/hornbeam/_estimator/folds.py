"""Shuffled folds, without the wait for importing scikit-learn's splitters."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Fold = tuple[NDArray[Any], NDArray[Any]]
"""The positions of the training rows and of the held-out rows."""


def shuffled_folds(
    rows: NDArray[np.intp],
    classes: NDArray[Any] | None,
    count: int,
    seed: int,
    copies: NDArray[np.intp] | None = None,
) -> list[Fold]:
    """Stratified, if there are `classes`: each, given by its position, is shared out evenly.

    Rows with the same number in `copies` stay in one fold.
    """
    if len(rows) < count:
        raise ValueError(f"{count} folds need as many rows, but n_samples={len(rows)}.")
    if copies is not None:
        _, first, group = np.unique(copies, return_index=True, return_inverse=True)
        if len(first) >= count:
            fold = _deal(len(first), None if classes is None else classes[first], count, seed)
            return _splits(rows, fold[group], count)
    return _splits(rows, _deal(len(rows), classes, count, seed), count)


def _deal(n_rows: int, classes: NDArray[Any] | None, count: int, seed: int) -> NDArray[np.int32]:
    order = np.random.default_rng(seed).permutation(n_rows)
    if classes is not None:
        narrow = classes.astype(np.min_scalar_type(classes.max()))  # NumPy then sorts by radix.
        order = order[np.argsort(narrow[order], kind="stable")]
    fold = np.empty(n_rows, np.int32)
    fold[order] = np.arange(n_rows) % count
    return fold


def _splits(rows: NDArray[np.intp], fold: NDArray[np.int32], count: int) -> list[Fold]:
    return [(rows[fold != each], rows[fold == each]) for each in range(count)]
