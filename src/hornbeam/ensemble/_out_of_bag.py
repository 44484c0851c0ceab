"""What a forest says about each training row, by the trees that never saw it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._data.table import Table
from hornbeam._model.model import Model
from hornbeam._model.predictor import predictor_of


def out_of_bag_values(
    model: Model,
    table: Table,
    counts_of: Callable[[int], NDArray[np.integer[Any]]],
    n_jobs: int | None = 1,
) -> NDArray[np.float64]:
    """Each row's means or class shares, and NaN for a row that every tree drew.

    `counts_of(index)` says how often the tree at that position drew each row of the table.
    """
    total = np.zeros((table.n_rows, model.target.width))
    votes = np.zeros((table.n_rows, 1))
    for index, tree in enumerate(model.trees):
        left_out = counts_of(index) == 0
        total[left_out] += predictor_of(replace(model, trees=(tree,))).values(table)[left_out]
        votes[left_out] += 1
    with np.errstate(invalid="ignore"):
        return total / votes
