"""Numeric trees and forests, to and from scikit-learn's own classes."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import sklearn.ensemble
import sklearn.tree
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

import hornbeam
from hornbeam._data.schema import Schema, Target
from hornbeam._estimator.tree_arrays import TreeArrays
from hornbeam._model.counts import with_evident_counts
from hornbeam._model.criteria import criterion_names
from hornbeam._model.decisions import decided_leaves
from hornbeam._model.float32 import for_rounded_input, largest_sent_left
from hornbeam._model.model import Model, check_predicts_means, model_of
from hornbeam._model.tree import Tree, new_tree, shares_from_dense
from hornbeam._numerics.preorder import NONE, in_preorder
from hornbeam._state.state import parameter_defaults

# Subclasses come before their bases.
_CLASSES: tuple[Any, ...] = (
    sklearn.tree.ExtraTreeClassifier,
    sklearn.tree.ExtraTreeRegressor,
    sklearn.tree.DecisionTreeClassifier,
    sklearn.tree.DecisionTreeRegressor,
    sklearn.ensemble.ExtraTreesClassifier,
    sklearn.ensemble.ExtraTreesRegressor,
    sklearn.ensemble.RandomForestClassifier,
    sklearn.ensemble.RandomForestRegressor,
)
_CRITERIA = criterion_names(classify=True) | criterion_names(classify=False)
_RESULTS = ("max_features_", "oob_score_", "oob_decision_function_", "oob_prediction_")
_OWN_DEFAULTS = ("categorical_features",)


def to_sklearn(model: Any) -> Any:
    """The scikit-learn estimator of the same name, with the same trees, for tools such as SHAP.

    scikit-learn rounds its input to float32. The two agree unless that rounding makes a value
    equal to one on the other side of a threshold. Give both the input in the type it was fitted in.

    The model must be a CART tree or forest whose columns are all numbers or booleans.
    """
    fitted = model_of(model)
    check_predicts_means(model, "to_sklearn")
    _check_numeric(fitted)
    if not fitted.is_forest and len(decided := decided_leaves(fitted.trees[0])):
        raise ValueError(
            f"scikit-learn's trees always predict the likeliest class, and node {decided[0]} does "
            "not, because of costs or because it was overruled. So this tree cannot be converted."
        )
    blank = _counterpart(model._without_search(), fitted)
    sample = _fitted_sample(blank, fitted)
    if not fitted.is_forest:
        estimator = _their_tree(sample, blank, fitted)
    else:
        estimator = _like(sample, blank, fitted)
        # A forest's trees know neither names nor labels: their classes are positions.
        classes = fitted.target.classes
        positions = classes and tuple(np.arange(float(len(labels))) for labels in classes)
        inner = Model(
            Schema(fitted.schema.blanks), replace(fitted.target, classes=positions), (), ""
        )
        estimator.n_estimators = len(fitted.trees)
        estimator.estimator_ = sample.estimator_
        cls = type(sample.estimator_)
        member = cls(**_shared_settings(blank, cls) | {"random_state": None})
        if classes:
            member.class_weight = None
        estimator.estimators_ = [
            _their_tree(sample.estimators_[0], member, replace(inner, trees=(tree,)))
            for tree in fitted.trees
        ]
    _copy_results(model, estimator)
    return estimator


def _check_numeric(model: Model) -> None:
    if model.algorithm != "cart":
        raise ValueError(
            "scikit-learn's trees send each row, blanks included, down one of two branches. "
            "ID3 and C4.5 trees do not, so they cannot be converted."
        )
    for column, kind in model.schema.types.items():
        if kind.kind not in ("number", "boolean"):
            name = column if model.schema.names is None else model.schema.names[column]
            raise ValueError(
                f"Only models of numeric columns can be converted, and column {name!r} is a "
                f"{kind.kind}. Encode it as numbers, and fit again."
            )


def _counterpart(estimator: Any, model: Model) -> Any:
    """An unfitted scikit-learn estimator with the same settings."""
    lineage = [cls.__name__ for cls in type(estimator).__mro__]
    theirs = next(cls for name in lineage for cls in _CLASSES if cls.__name__ == name)
    settings = _shared_settings(estimator, theirs) | {"criterion": model.criterion}
    if settings.get("max_features") == "auto":
        settings["max_features"] = 1.0 if model.target.classes is None else "sqrt"
    return theirs(**settings)


def _shared_settings(estimator: Any, cls: Any) -> dict[str, Any]:
    names = parameter_defaults(cls).keys() - _OWN_DEFAULTS
    return {name: value for name, value in vars(estimator).items() if name in names}


def _copy_results(source: Any, target: Any) -> None:
    for name in _RESULTS:
        if hasattr(source, name):
            vars(target)[name] = copy.copy(getattr(source, name))


def _fitted_sample(blank: Any, model: Model) -> Any:
    """A stump, which shows the private attributes and layout of the installed scikit-learn."""
    sample = type(blank)(random_state=0)
    if model.is_forest:
        sample.set_params(n_estimators=1)
    return sample.fit(np.zeros((1, model.schema.n_columns), np.float32), [0])


def _like(sample: Any, blank: Any, model: Model) -> Any:
    """A copy of `blank` that is fitted but for its trees."""
    estimator = copy.copy(blank)
    # Those that describe the sample's one row would be wrong. The others are all None.
    vars(estimator).update(
        {name: None for name, value in vars(sample).items() if value is None} | vars(blank)
    )
    schema, target = model.schema, model.target
    estimator.n_features_in_, estimator.n_outputs_ = schema.n_columns, target.n_outputs
    if schema.names is not None:
        estimator.feature_names_in_ = np.array(schema.names, object)
    if target.classes is not None:
        classes, counts = [labels.copy() for labels in target.classes], [*map(len, target.classes)]
        estimator.classes_ = classes[0] if len(classes) == 1 else classes
        estimator.n_classes_ = counts[0] if len(counts) == 1 else np.array(counts, np.intp)
    return estimator


def _their_tree(sample: Any, blank: Any, model: Model) -> Any:
    ours = TreeArrays(replace(model, trees=(for_rounded_input(model.trees[0]),)))
    cls, arguments, state = sample.tree_.__reduce__()
    nodes = np.zeros(ours.node_count, state["nodes"].dtype)
    sources = {"left_child": "children_left", "right_child": "children_right"}
    for field in nodes.dtype.names or ():
        if hasattr(ours, source := sources.get(field, field)):
            nodes[field] = getattr(ours, source)
    estimator = _like(sample, blank, model)
    estimator.tree_ = cls(ours.n_features, ours.n_classes.copy(), ours.n_outputs, *arguments[3:])
    estimator.tree_.__setstate__(
        {
            "max_depth": ours.max_depth,
            "node_count": ours.node_count,
            "nodes": nodes,
            "values": np.ascontiguousarray(ours.value),
        }
    )
    return estimator


def from_sklearn(model: Any) -> Any:
    """The hornbeam estimator of the same name, with the same trees and the same predictions.

    scikit-learn rounds its input to float32 and hornbeam does not, so each threshold moves to the
    largest double that scikit-learn sends left. Nodes are renumbered in preorder.

    `model` is a fitted decision tree, extra tree, random forest or extra-trees ensemble with no
    categorical features.
    """
    theirs = next((cls for cls in _CLASSES if isinstance(model, cls)), None)
    if theirs is None:
        raise TypeError(
            f"Expected one of scikit-learn's trees or forests, not {type(model).__module__}."
            f"{type(model).__name__}. From a search or pipeline, pass the model inside it."
        )
    check_is_fitted(model)
    if getattr(model, "is_categorical_", None) is not None:
        raise ValueError("Only numeric trees can be converted, and this has categorical features.")
    criterion = _CRITERIA.get(model.criterion, model.criterion)
    if criterion not in _CRITERIA:
        raise ValueError(f"hornbeam does not know what the criterion {criterion!r} measures.")

    classes = None
    if hasattr(model, "classes_"):
        classes = tuple(map(np.array, model.classes_ if model.n_outputs_ > 1 else [model.classes_]))
    target = Target(model.n_outputs_, classes)
    is_forest = hasattr(model, "estimators_")
    members = model.estimators_ if is_forest else [model]
    trees = tuple(
        with_evident_counts(_our_tree(member.tree_, target), model.monotonic_cst)
        for member in members
    )
    names = tuple(map(str, getattr(model, "feature_names_in_", ()))) or None
    schema = Schema(_evident_blanks(trees, model.n_features_in_), names)

    ours = getattr(hornbeam, theirs.__name__)
    estimator = ours(**_shared_settings(model, ours))
    estimator._adopt(Model(schema, target, trees, criterion, "cart", is_forest))
    _copy_results(model, estimator)
    return estimator


def _our_tree(theirs: Any, target: Target) -> Tree:
    order, end = _preorder(theirs.children_left, theirs.children_right)
    weight, value = theirs.weighted_n_node_samples[order], theirs.value[order]
    node_values: Any = np.ascontiguousarray(value[:, :, 0])
    if target.classes is not None:
        counts = list(map(len, target.classes))
        if theirs.n_classes.tolist() != counts:
            raise ValueError("The trees of this forest were not fitted on the same classes.")
        node_values = shares_from_dense(
            np.hstack([value[:, at, :n] for at, n in enumerate(counts)])
        )
    if weight.min() < 0 or (target.classes is not None and value.min() < 0):
        raise ValueError("This model was fitted with negative weights, which hornbeam refuses.")
    return new_tree(
        end,
        node_values,
        column=theirs.feature[order],
        threshold=largest_sent_left(theirs.threshold[order]),
        blank_branch=theirs.missing_go_to_left[order] == 0,
        rows=theirs.n_node_samples[order],
        weight=weight,
        impurity=theirs.impurity[order],
    )


def _preorder(left: NDArray[np.intp], right: NDArray[np.intp]) -> tuple[Any, Any]:
    """The nodes in preorder, which best-first growth does not keep, and where each subtree ends."""
    # Branches are linked, not nodes. After `tree_` is pruned by hand, two may lead to one node.
    nodes, branches = np.append(0, np.column_stack([left, right])), np.arange(1 + 2 * len(left))
    is_split, is_first = left[nodes] >= 0, branches % 2 == 1
    child = np.where(is_split, 2 * (nodes % len(left)) + 1, NONE)
    sibling = np.where(is_first, branches + 1, NONE)
    order, _, end = in_preorder(child, sibling, 2 - is_first, 2 * is_split)
    return nodes[order], end


def _evident_blanks(trees: tuple[Tree, ...], n_columns: int) -> NDArray[np.int64]:
    """1 for each column whose splits show that it had blanks: scikit-learn keeps no count."""
    blanks = np.zeros(n_columns, np.int64)
    for tree in trees:
        splits = tree.splits
        # Blanks that training never saw go to the child with more rows, or else to the right.
        default = tree.rows[splits + 1] <= tree.rows[tree.end[splits + 1]]
        is_learnt = (tree.blank_branch[splits] != default) | (tree.threshold[splits] == np.inf)
        blanks[tree.column[splits[is_learnt]]] = 1
    return blanks
