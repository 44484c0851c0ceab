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
from hornbeam._model.tree import Tree
from hornbeam._predict.dispatch import predictor_of
from hornbeam._predict.predictor import padded_by_output

_NO_CHILD, _UNDEFINED = -1, -2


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
    _tree: Tree

    def __init__(self, model: Model) -> None:
        vars(self).update(_model=model, _tree=model.trees[0])

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("tree_ is read-only. hornbeam.prune makes a changed copy of a tree.")

    @property
    def node_count(self) -> int:
        return self._tree.n_nodes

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

    @property
    def max_depth(self) -> int:
        return self._tree.depth

    @cached_property
    def n_leaves(self) -> int:
        return self._tree.n_leaves

    @_frozen_array
    def children_left(self) -> NDArray[np.intp]:
        """The child for cells that are at most the threshold; -1 at leaves."""
        return self._at_splits(np.arange(1, self.node_count + 1), _NO_CHILD)

    @_frozen_array
    def children_right(self) -> NDArray[np.intp]:
        return self._at_splits(np.roll(self._tree.end, -1).astype(np.intp), _NO_CHILD)

    @_frozen_array
    def feature(self) -> NDArray[np.intp]:
        """The column of each split; -2 at leaves."""
        return self._at_splits(self._tree.column.astype(np.intp), _UNDEFINED)

    @_frozen_array
    def threshold(self) -> NDArray[np.float64]:
        """-2 at leaves and NaN at splits on categories, whose sets are in `nodes_`."""
        return self._at_splits(self._tree.threshold, _UNDEFINED)

    @_frozen_array
    def split_kind(self) -> NDArray[np.int8]:
        """0 for a threshold, 1 for a set of categories and -1 for a leaf."""
        return self._at_splits(np.isnan(self.threshold).astype(np.int8), -1)

    @_frozen_array
    def missing_go_to_left(self) -> NDArray[np.uint8]:
        return self._at_splits((self._tree.blank_branch == 0).astype(np.uint8), 0)

    @_frozen_array
    def impurity(self) -> NDArray[np.float64]:
        return self._tree.impurity

    @_frozen_array
    def n_node_samples(self) -> NDArray[np.intp]:
        return self._tree.rows.astype(np.intp)

    @_frozen_array
    def weighted_n_node_samples(self) -> NDArray[np.float64]:
        return self._tree.weight

    @_frozen_array
    def value(self) -> NDArray[np.float64]:
        """Means or class shares, indexed by node, output and class."""
        return padded_by_output(self._tree.values(), self._model.target)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The leaf of each row of X, a matrix of numbers with categories as their positions."""
        return predictor_of(self._model).leaves(self._table(X))[:, 0]

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The `value` of each row's leaf, without the axis of outputs if there is only one."""
        values = predictor_of(self._model).values(self._table(X))
        return values if self.n_outputs == 1 else padded_by_output(values, self._model.target)

    def decision_path(self, X: Any) -> csr_array | csr_matrix:
        """A sparse matrix with ones at the nodes that each row passes."""
        return as_configured(predictor_of(self._model).paths(self._table(X)))

    def compute_node_depths(self) -> NDArray[np.int64]:
        """The number of nodes on the way to each node: 1 for the root."""
        return self._tree.depths().astype(np.int64) + 1

    def compute_feature_importances(self, normalize: bool = True) -> NDArray[np.float64]:
        """The fall in impurity that each column brought, as shares if `normalize`."""
        return (feature_importances if normalize else impurity_decreases)(self._model)

    def compute_partial_dependence(
        self, X: Any, target_features: Sequence[int], out: NDArray[np.float64]
    ) -> None:
        """Add to `out` the mean `value` when `target_features` are as in each row of X."""
        grid = np.asarray(X, np.float64)
        if grid.shape != (len(out), len(target_features)):
            raise ValueError("X needs a row for each item of out, and a column for each feature.")
        from hornbeam._explain.dependence import training_dependence
        from hornbeam._explain.sweep import Grid

        if len(grid):
            points = Grid(list(target_features), grid, np.zeros(1))
            out += training_dependence(predictor_of(self._model), points)[0, :, 0]

    def _at_splits(self, values: NDArray[Any], at_leaves: int) -> NDArray[Any]:
        return np.where(self._tree.is_leaf, at_leaves, values)

    def _table(self, X: Any) -> Table:
        plain = replace(self._model.schema, names=None, types={})
        return read_table(X, plain, "tree_")
