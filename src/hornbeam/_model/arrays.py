"""A CART tree in scikit-learn's terms: the `tree_` attribute."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, wraps
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config

from hornbeam._data.reading import read_table
from hornbeam._data.table import Table
from hornbeam._model.importances import feature_importances, impurity_decreases
from hornbeam._model.model import Model
from hornbeam._model.predictor import by_output, predictor_of
from hornbeam._model.tree import LEAF, Tree, entries_of

_NO_CHILD, _UNDEFINED = -1, -2
_MOST_VISITS = 2**21


def as_configured(matrix: csr_array) -> csr_array | csr_matrix:
    """The kind of sparse result that `sklearn.set_config(sparse_interface=...)` asks for."""
    return matrix if get_config()["sparse_interface"] == "sparray" else csr_matrix(matrix)


def _frozen_array(compute: Callable[[Any], NDArray[Any]]) -> cached_property[NDArray[Any]]:
    @wraps(compute)
    def frozen(self: Any) -> NDArray[Any]:
        array = compute(self).view()
        array.flags.writeable = False
        return array

    return cached_property(frozen)


class TreeArrays:
    """One read-only array per property of the nodes, which are numbered in preorder."""

    _model: Model

    def __init__(self, model: Model) -> None:
        vars(self)["_model"] = model

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("tree_ is read-only. hornbeam.prune makes a changed copy of a tree.")

    @property
    def node_count(self) -> int:
        return self._model.trees[0].n_nodes

    capacity = node_count

    @property
    def n_features(self) -> int:
        return self._model.schema.n_columns

    @property
    def n_outputs(self) -> int:
        return self._model.target.n_outputs

    @_frozen_array
    def n_classes(self) -> NDArray[np.intp]:
        """The number of classes of each output; ones for regression."""
        classes = self._model.target.classes
        return np.array([1] * self.n_outputs if classes is None else [*map(len, classes)], np.intp)

    @property
    def max_n_classes(self) -> int:
        return int(self.n_classes.max())

    @cached_property
    def max_depth(self) -> int:
        return int(self._model.trees[0].depths().max())

    @cached_property
    def n_leaves(self) -> int:
        return self._model.trees[0].n_leaves

    @_frozen_array
    def children_left(self) -> NDArray[np.intp]:
        """The child for cells that are at most the threshold; -1 at leaves."""
        return self._at_splits(np.arange(1, self.node_count + 1), _NO_CHILD)

    @_frozen_array
    def children_right(self) -> NDArray[np.intp]:
        return self._at_splits(np.roll(self._model.trees[0].end, -1).astype(np.intp), _NO_CHILD)

    @_frozen_array
    def feature(self) -> NDArray[np.intp]:
        """The column of each split; -2 at leaves."""
        return self._at_splits(self._model.trees[0].column.astype(np.intp), _UNDEFINED)

    @_frozen_array
    def threshold(self) -> NDArray[np.float64]:
        """-2 at leaves and NaN at splits on categories, whose sets are in `nodes_`."""
        return self._at_splits(self._model.trees[0].threshold, _UNDEFINED)

    @_frozen_array
    def split_kind(self) -> NDArray[np.int8]:
        """0 for a threshold, 1 for a set of categories and -1 for a leaf."""
        return self._at_splits(np.isnan(self.threshold).astype(np.int8), -1)

    @_frozen_array
    def missing_go_to_left(self) -> NDArray[np.uint8]:
        return self._at_splits((self._model.trees[0].blank_branch == 0).astype(np.uint8), 0)

    @_frozen_array
    def impurity(self) -> NDArray[np.float64]:
        return self._model.trees[0].impurity

    @_frozen_array
    def n_node_samples(self) -> NDArray[np.intp]:
        return self._model.trees[0].rows.astype(np.intp)

    @_frozen_array
    def weighted_n_node_samples(self) -> NDArray[np.float64]:
        return self._model.trees[0].weight

    @_frozen_array
    def value(self) -> NDArray[np.float64]:
        """Means or class shares, indexed by node, output and class."""
        return self._padded(self._model.trees[0].values())

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The leaf of each row of X, a matrix of numbers with categories as their positions."""
        return predictor_of(self._model).leaves(self._table(X))[:, 0]

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The `value` of each row's leaf, without the axis of outputs if there is only one."""
        values = self._padded(predictor_of(self._model).values(self._table(X)))
        return values[:, 0] if self.n_outputs == 1 else values

    def decision_path(self, X: Any) -> csr_array | csr_matrix:
        """A sparse matrix with ones at the nodes that each row passes."""
        return as_configured(predictor_of(self._model).paths(self._table(X)))

    def compute_node_depths(self) -> NDArray[np.int64]:
        """The number of nodes on the way to each node: 1 for the root."""
        return self._model.trees[0].depths().astype(np.int64) + 1

    def compute_feature_importances(self, normalize: bool = True) -> NDArray[np.float64]:
        """The fall in impurity that each column brought, as shares if `normalize`."""
        return (feature_importances if normalize else impurity_decreases)(self._model)

    def compute_partial_dependence(
        self, X: Any, target_features: Sequence[int], out: NDArray[np.float64]
    ) -> None:
        """Add to `out` the mean `value` when `target_features` are as in each row of X.

        A split on any other column counts both its sides, by their training weights.
        """
        grid = np.asarray(X, np.float64)
        if grid.shape != (len(out), len(target_features)):
            raise ValueError("X needs a row for each item of out, and a column for each feature.")
        tree, left, right = self._model.trees[0], self.children_left, self.children_right
        place = np.full(self.n_features, -1)
        place[list(target_features)] = np.arange(len(target_features))
        step = max(1, _MOST_VISITS // self.n_leaves)
        for first in range(0, len(grid), step):
            rows = np.arange(first, min(first + step, len(grid)))
            nodes, shares = np.zeros_like(rows), np.ones(len(rows))
            while len(rows):
                ends = left[nodes] == _NO_CHILD
                np.add.at(out, rows[ends], shares[ends] * self.value[nodes[ends], 0, 0])
                rows, nodes, shares = rows[~ends], nodes[~ends], shares[~ends]
                to_right = tree.weight[right[nodes]] / tree.weight[nodes]
                columns = place[tree.column[nodes]]
                known = columns >= 0
                to_right[known] = _branches(tree, nodes[known], grid[rows[known], columns[known]])
                shares = np.concatenate([shares * (1 - to_right), shares * to_right])
                taken = shares > 0
                nodes = np.concatenate([left[nodes], right[nodes]])[taken]
                rows, shares = np.tile(rows, 2)[taken], shares[taken]

    def _at_splits(self, values: NDArray[Any], at_leaves: int) -> NDArray[Any]:
        return np.where(self._model.trees[0].column == LEAF, at_leaves, values)

    def _padded(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        shape = (len(values), self.n_outputs, self.max_n_classes)
        if values.shape[1] == shape[1] * shape[2]:
            return values.reshape(shape)
        padded = np.zeros(shape)
        for output, shares in enumerate(by_output(values, self._model.target)):
            padded[:, output, : shares.shape[1]] = shares
        return padded

    def _table(self, X: Any) -> Table:
        plain = replace(self._model.schema, names=None, types={})
        return read_table(X, plain, "tree_")


def _branches(tree: Tree, nodes: NDArray[np.intp], cells: NDArray[np.float64]) -> NDArray[Any]:
    thresholds = tree.threshold[nodes]
    is_blank = np.isnan(cells) | np.isnan(thresholds)
    branches = np.where(is_blank, tree.blank_branch[nodes], cells > thresholds)
    if tree.groups is not None:
        entries, lengths = entries_of(tree.groups.start, nodes)
        owners = np.repeat(np.arange(len(nodes)), lengths)
        listed = tree.groups.code[entries] == cells[owners]
        branches[owners[listed]] = tree.groups.branch[entries[listed]]
    return branches
