"""What every fitted estimator does, however its model was grown."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, csr_matrix
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED

from hornbeam._data.costs import renamed_costs
from hornbeam._data.reading import read_table
from hornbeam._data.schema import Target
from hornbeam._data.table import Table
from hornbeam._estimator.parameters import RULES, check_parameters
from hornbeam._estimator.scores import score_classes, score_numbers
from hornbeam._estimator.tree_arrays import TreeArrays, as_configured
from hornbeam._model.importances import feature_importances
from hornbeam._model.model import Model, by_output, model_of, relabelled
from hornbeam._model.nodes import Node, nodes_of
from hornbeam._predict.dispatch import predictor_of
from hornbeam._predict.predictor import Predictor
from hornbeam._state.state import Stateful, parameter_defaults

_NOT_METADATA = {"check_input": UNUSED}


class ModelEstimator(Stateful, BaseEstimator):
    """An estimator whose fitted state is one `Model`."""

    _model: Model | None = None
    _in_forest = False
    _derived: ClassVar[tuple[str, ...]] = ("feature_names_in_", "_in_forest")
    """Attributes that one model may leave behind and that would be wrong for the next."""
    _measured: ClassVar[tuple[str, ...]] = ("unseen_importances_",)
    """Attributes that took rows to measure. They last as long as the trees do."""
    _rules = RULES
    n_jobs: int | None

    def _check_parameters(self) -> None:
        check_parameters(self, self._rules)

    def _check_target(self, y: Any, target: Target) -> None:
        """Refuse, or warn of, a target that does not suit this kind of estimator."""

    def _adopt(self, model: Model) -> None:
        """Become fitted with this model."""
        before = vars(self).get("_model")
        is_renamed = before is not None and before.trees is model.trees
        for name in self._derived + (() if is_renamed else self._measured):
            self.__dict__.pop(name, None)
        schema, target = model.schema, model.target
        self._model = model
        self.n_features_in_ = schema.n_columns
        self.n_outputs_ = target.n_outputs
        if schema.names is not None:
            self.feature_names_in_ = np.array(schema.names, dtype=object)
        self.is_categorical_: NDArray[np.bool_] | None = None
        if categorical := [at for at, kind in schema.types.items() if kind.kind == "category"]:
            self.is_categorical_ = np.zeros(schema.n_columns, bool)
            self.is_categorical_[categorical] = True
        if target.classes is not None:
            counts = np.array([*map(len, target.classes)], np.intp)
            is_one = target.n_outputs == 1
            self.__dict__["classes_"] = target.classes[0] if is_one else list(target.classes)
            self.n_classes_: Any = counts[0] if is_one else counts

    def _without_search(self) -> Any:
        """What is to adopt a changed model: a copy, or for a `SearchedTree` a plain tree."""
        return copy(self)

    def _prepare(self, X: Any, check_input: bool = True) -> tuple[Predictor, Table]:
        model = model_of(self)
        predictor, schema = predictor_of(model), model.schema
        # Ensembles hand their members bare arrays, which need no warning about names.
        if schema.names and (self._in_forest or not check_input) and not hasattr(X, "columns"):
            schema = predictor.unnamed_schema
        return predictor, read_table(X, schema, type(self).__name__, self.n_jobs)

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each column's share of the fall in impurity that the splits brought."""
        return feature_importances(model_of(self))

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.target_tags.multi_output = True
        return tags


class TreeEstimator(ModelEstimator):
    """An estimator whose model is a single tree."""

    _derived = (*ModelEstimator._derived, "_arrays", "nodes_")

    @property
    def tree_(self) -> TreeArrays:
        """The tree as scikit-learn's arrays, read-only."""
        return self._arrays

    @cached_property
    def _arrays(self) -> TreeArrays:
        model = model_of(self)
        if model.algorithm != "cart":
            raise AttributeError(
                f"{type(self).__name__} has no tree_, whose arrays allow only two branches. "
                "Use nodes_."
            )
        return TreeArrays(model)

    @cached_property
    def nodes_(self) -> Sequence[Node]:
        """The nodes in preorder, numbered as in `apply` and `decision_path`."""
        return nodes_of(model_of(self))

    def get_depth(self) -> int:
        """The greatest number of splits between the root and a leaf."""
        return model_of(self).trees[0].depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return model_of(self).trees[0].n_leaves

    def apply(self, X: Any, check_input: bool = True) -> NDArray[np.intp]:
        """The number of the node at which each row of X stops."""
        predictor, table = self._prepare(X, check_input)
        return predictor.leaves(table, self.n_jobs)[:, 0]

    def decision_path(self, X: Any, check_input: bool = True) -> csr_array | csr_matrix:
        """A sparse matrix with a row per row of X, and ones at the nodes that it passes."""
        predictor, table = self._prepare(X, check_input)
        return as_configured(predictor.paths(table, self.n_jobs))


class SearchedTree(TreeEstimator):
    """A tree that a search chose. Once that is changed, a plain CART tree holds it."""

    _plain: ClassVar[Any]

    def _plain_tree(self, **chosen: Any) -> Any:
        """An unfitted tree with the same parameters, apart from those that are `chosen`."""
        shared = parameter_defaults(self._plain).keys() & vars(self).keys()
        return self._plain(**{name: vars(self)[name] for name in shared} | chosen)


class Classifier(ClassifierMixin, ModelEstimator):
    """The predictions of a tree or forest of classes."""

    __metadata_request__predict = _NOT_METADATA
    __metadata_request__predict_proba = _NOT_METADATA

    @property
    def classes_(self) -> Any:
        """The labels; with several outputs, a list. Set it to rename the classes everywhere."""
        if "classes_" not in self.__dict__:
            model_of(self)  # It raises, unless this is a forest that was just handed its trees.
        return self.__dict__["classes_"]

    @classes_.setter
    def classes_(self, labels: Any) -> None:
        if self._model is not None and (renamed := relabelled(self._model, labels)):
            old = self.classes_
            self._adopt(renamed)
            if self.n_outputs_ == 1 and isinstance(costs := vars(self).get("costs"), Mapping):
                self.costs = renamed_costs(costs, old, self.classes_)

    def predict(self, X: Any, check_input: bool = True) -> NDArray[Any]:
        """The class of each row of X; with several outputs, a column for each.

        It is the likeliest, unless a tree has `costs` or the row's leaf was overruled.
        """
        predictor, table = self._prepare(X, check_input)
        labels = predictor.labels(table, self.n_jobs)
        classes: Any = predictor.target.classes
        if self.n_outputs_ == 1:
            return classes[0].take(labels[:, 0])
        return np.stack([c.take(at) for c, at in zip(classes, labels.T, strict=True)], axis=1)

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """The probabilities of `classes_` for each row of X; with several outputs, a list."""
        predictor, table = self._prepare(X, check_input)
        shares = predictor.values(table, self.n_jobs)
        return shares if self.n_outputs_ == 1 else by_output(shares, predictor.target)

    def predict_log_proba(self, X: Any) -> Any:
        """The natural logarithm of `predict_proba`, which is -inf for a class that cannot occur."""
        shares = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return np.log(shares) if self.n_outputs_ == 1 else [np.log(part) for part in shares]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy: the share of the rows of X whose every predicted label is that in y."""
        return score_classes(y, self.predict(X), sample_weight, self.classes_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class Regressor(RegressorMixin, ModelEstimator):
    """The predictions of a tree or forest of numbers."""

    __metadata_request__predict = _NOT_METADATA

    def predict(self, X: Any, check_input: bool = True) -> NDArray[np.float64]:
        """The value for each row of X; with several outputs, a column for each."""
        predictor, table = self._prepare(X, check_input)
        values = predictor.values(table, self.n_jobs)
        return values[:, 0] if self.n_outputs_ == 1 else values

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²: 1 if the predictions for X are y, and 0 if they do no better than the mean of y."""
        return score_numbers(y, self.predict(X), sample_weight)
