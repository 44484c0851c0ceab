"""The rows that a tree is edited on. All drafts of one `edit` share them."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._cart.training import check_numbers
from hornbeam._data.costs import class_position
from hornbeam._data.names import column_position
from hornbeam._data.reading import read_table
from hornbeam._data.schema import UNSEEN, Target
from hornbeam._data.table import ArrayTable, SparseTable, Table
from hornbeam._data.targets import read_y_for
from hornbeam._data.weights import row_weights
from hornbeam._estimator.costs import costs_of, searched_weights
from hornbeam._model.criteria import CRITERIA
from hornbeam._model.model import Model, model_of
from hornbeam._model.recount import Outcomes
from hornbeam._model.tree import Tree


class EditedRows:
    """A copy of the rows that have any weight, and the estimator whose settings apply to them."""

    def __init__(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> None:
        model = model_of(estimator)
        _check_editable(estimator, model)
        self.estimator = estimator._without_search()
        table = read_table(X, model.schema, type(estimator).__name__)
        y = _read_outcomes(y, table.n_rows, model.target)
        if model.target.classes is None:
            check_numbers(float(y.min()), float(y.max()), CRITERIA[model.criterion])
        class_weight = getattr(estimator, "class_weight", None)
        weights = row_weights(sample_weight, class_weight, model.target, y)
        self.n_given = table.n_rows
        """With the rows of no weight."""
        self.model = replace(model, schema=table.schema(), trees=())

        kept = slice(None) if weights is None or weights.all() else np.flatnonzero(weights)
        y, weights = y[kept].copy(), None if weights is None else weights[kept].copy()
        self.table: Table
        if table.sparse is None:
            cells = np.array(table.block(0, table.n_columns)[kept], order="F")
            self.table = ArrayTable(cells, table.names, table.types)
        else:
            self.table = SparseTable(table.sparse[kept].tocsc(), table.names, table.types)
        costs = costs_of(estimator, model.target)
        self.outcomes = Outcomes(model.target, y, weights, model.criterion, costs)
        self.searched_weights = searched_weights(weights, costs, y[:, 0])

    def fitted(self, tree: Tree) -> Any:
        """A new estimator that has this tree."""
        estimator = copy(self.estimator)
        estimator._adopt(replace(self.model, trees=(tree,)))
        return estimator

    def position_of(self, column: Any) -> int:
        """The position of a column that is given by name or position."""
        return column_position(column, self.table.names, self.table.n_columns)

    def cells(self, column: int, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        if self.table.sparse is not None:
            return self.table.sparse[:, [column]].toarray()[rows, 0].astype(np.float64)
        return self.table.block(column, column + 1)[:, 0].take(rows).astype(np.float64, copy=False)

    def to_search(self, columns: Sequence[int]) -> Table:
        """A table of some columns. Categories that the model does not know are blanks in it."""
        table = self.table
        types = {at: table.types[old] for at, old in enumerate(columns) if old in table.types}
        if table.sparse is not None:
            return SparseTable(table.sparse[:, columns], None, types)
        cells = table.block(columns[0], columns[-1] + 1)
        unordered = [at for at, kind in types.items() if kind.is_unordered]
        if unordered or cells.shape[1] > len(columns):
            cells = cells.T[np.subtract(columns, columns[0])].T
        for at in unordered:
            cells[cells[:, at] == UNSEEN, at] = np.nan
        return ArrayTable(cells, None, types)


def _check_editable(estimator: Any, model: Model) -> None:
    if model.is_forest or model.algorithm != "cart":
        raise TypeError(
            f"edit takes a single CART tree, not this {type(estimator).__name__}."
            + " Pass one of its estimators_." * model.is_forest
        )
    if getattr(estimator, "monotonic_cst", None) is not None:
        raise ValueError(
            "edit gives every node the value of its own rows, which would not keep to "
            "monotonic_cst. Fit the tree without it."
        )


def _read_outcomes(y: Any, n_rows: int, target: Target) -> NDArray[Any]:
    """Numbers, or positions among the model's classes."""
    if y is None or isinstance(y, str):
        raise ValueError(f"edit needs y, the target of each row of X, not {y!r}.")
    own, values = read_y_for(target, y, n_rows)
    if own.classes is None or target.classes is None:
        return values
    outputs = zip(own.classes, target.classes, values.T, strict=True)
    return np.stack([_renumbered(*output) for output in outputs], axis=1)


def _renumbered(labels: NDArray[Any], fitted: NDArray[Any], positions: NDArray[Any]) -> Any:
    if np.array_equal(labels, fitted):
        return positions
    given = labels if labels.dtype.kind in "mM" else labels.tolist()
    return np.array([class_position(label, fitted, "y") for label in given], np.int32)[positions]
