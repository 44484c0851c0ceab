"""How much of a model's fall in impurity each column brought."""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from hornbeam._model.batches import Batch, batches_of, roots_of
from hornbeam._model.model import Model
from hornbeam._numerics.tolerance import ROUNDING

_known: WeakKeyDictionary[Model, NDArray[np.float64]] = WeakKeyDictionary()
_tested: WeakKeyDictionary[Model, NDArray[np.bool_]] = WeakKeyDictionary()


def split_columns(model: Model) -> NDArray[np.intp]:
    """The columns that some split tests."""
    if model not in _tested:
        used = np.zeros(model.schema.n_columns, bool)
        for batch in batches_of(model):
            used[batch["column"]] = True
        _tested[model] = used
    return np.flatnonzero(_tested[model])


def feature_importances(model: Model) -> NDArray[np.float64]:
    """Shares that add up to 1, or zeros if no split gains. Every tree has an equal say."""
    if model not in _known:
        decreases = impurity_decreases(model, equal_say=model.is_forest)
        _known[model] = decreases / (decreases.sum() or 1)
    return _known[model].copy()


def impurity_decreases(model: Model, equal_say: bool = False) -> NDArray[np.float64]:
    """The gains of each column's splits: per unit of weight, or as shares of their tree's gains."""
    decreases = np.zeros(model.schema.n_columns)
    for batch in batches_of(model):
        gains, splits = _gains(model, batch)
        if equal_say:
            for own in np.split(gains, splits.searchsorted(roots_of(batch["size"])[1:-1])):
                own /= own.sum() or 1
        summed = np.bincount(batch["column"].astype(np.intp), gains)
        decreases[: len(summed)] += summed
    return decreases


def _gains(model: Model, batch: Batch) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """What each split gains, and its node."""
    size = batch["size"]
    # Weights may be of any size, so they are scaled before they can overflow a product.
    loss = np.divide(batch["weight"], batch["weight"][0], dtype=np.float64)
    loss *= batch["impurity"]
    splits = (size > 1).nonzero()[0]
    if model.algorithm == "cart":
        left = splits + 1
        remaining = loss.take(left) + loss.take(left + size.take(left))
    else:
        remaining = np.bincount(model.trees[0].parents()[1:], loss[1:], len(size))[splits]
    before = loss.take(splits)
    gains = before - remaining
    gains[gains <= before * ROUNDING] = 0
    return gains, splits
