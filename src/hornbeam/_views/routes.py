"""Where given rows go in a tree. The predictor routes them."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from hornbeam._data.names import suggestion
from hornbeam._data.reading import read_table
from hornbeam._data.table import Table
from hornbeam._model.model import Model, model_of
from hornbeam._model.nodes import Node, Nodes
from hornbeam._predict.dispatch import predictor_of
from hornbeam._views.arguments import tree_nodes_of


def node_rows(model: Any, X: Any, node: int | Node) -> NDArray[np.intp]:
    """The positions of the rows of `X` that pass through a node, in rising order.

    `node` is an id, as pictures and rules show it. C4.5 sends a row with a blank down several
    branches, and such a row counts at every node that any part of it reaches.
    """
    nodes = tree_nodes_of(model, "node_rows")
    node = node_id(nodes, "node", node)
    predictor, table = model._prepare(X)
    if nodes.model.algorithm == "c45":
        return predictor.paths(table, model.n_jobs)[:, [node]].nonzero()[0].astype(np.intp)
    last = predictor.leaves(table, model.n_jobs)[:, 0]
    return np.flatnonzero((last >= node) & (last < nodes.tree.end[node]))


def node_id(nodes: Nodes, name: str, node: int | Node) -> int:
    given = node.id if isinstance(node, Node) else node
    if not isinstance(given, Integral) or not 0 <= int(given) < len(nodes):
        raise ValueError(f"{name} must be a node's id, from 0 to {len(nodes) - 1}, not {given!r}.")
    return int(given)


def read_row(estimator: Any, row: Any, shown_names: Sequence[str] | None = None) -> Table:
    """One row, given as a mapping, a series, a list or a table of that row alone.

    If the model has no names of its own, a mapping may use the names that a view was given.
    """
    schema = model_of(estimator).schema
    if isinstance(row, Mapping) or (hasattr(row, "keys") and np.ndim(row) == 1):
        row = _row_by_name(dict(row.items()), schema.names, shown_names)
    elif issparse(row):
        row = row.reshape(1, -1) if row.ndim == 1 else row
    elif isinstance(row, list | tuple):
        row = row if row and isinstance(row[0], list | tuple | np.ndarray) else [row]
    elif len(getattr(row, "shape", ())) == 1:
        row = np.asarray(row) if np.asarray(row).dtype.names else np.asarray(row)[None]
    table = read_table(row, schema, type(estimator).__name__)
    if table.n_rows != 1:
        raise ValueError(f"Expected one row, not {table.n_rows}. Pick one, as with X.iloc[0].")
    return table


def _row_by_name(
    cells: dict[Any, Any], fitted: Sequence[str] | None, shown: Sequence[str] | None
) -> Any:
    if fitted is None and list(cells) == list(range(len(cells))):
        return [list(cells.values())]
    if (names := fitted or shown) is None:
        raise ValueError("The model was fitted without column names. Give the row as a list.")
    if absent := [name for name in names if name not in cells]:
        raise ValueError(
            f"The row has no column {absent[0]!r}. Give None for a blank."
            + suggestion(absent[0], [str(key) for key in cells if key not in names])
        )
    if fitted is None:
        return [[cells[name] for name in names]]
    record = np.dtype({"names": names, "formats": [object] * len(names)})
    return np.array([tuple(cells[name] for name in names)], record)


def route_of(model: Model, row: Table) -> dict[int, float]:
    """The nodes that one row reaches, and how much of it: always all, but for blanks in C4.5."""
    path = predictor_of(model).paths(row)
    return dict(zip(path.indices.tolist(), path.data.astype(float).tolist(), strict=True))
