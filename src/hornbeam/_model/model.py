"""Everything that a fitted estimator knows, apart from its parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from sklearn.exceptions import NotFittedError

from hornbeam._data.schema import Schema, Target
from hornbeam._model.tree import Tree

Algorithm = Literal["cart", "id3", "c45"]


@dataclass(frozen=True, eq=False)
class Model:
    """One tree, or a forest whose answer is the mean of its trees' values."""

    schema: Schema
    target: Target
    trees: Sequence[Tree]
    criterion: str
    """What `Tree.impurity` measures: gini, entropy, squared_error, absolute_error or poisson."""
    algorithm: Algorithm = "cart"
    is_forest: bool = False


def model_of(estimator: Any) -> Model:
    """The model inside a fitted hornbeam estimator."""
    name = type(estimator).__name__
    if not hasattr(estimator, "_model"):
        raise TypeError(
            f"Expected a fitted hornbeam tree or forest, not {name}. "
            "From a search pass best_estimator_, and from a pipeline its last step. "
            "hornbeam.from_sklearn converts a scikit-learn model."
        )
    if estimator._model is None:
        raise NotFittedError(
            f"This {name} instance is not fitted yet. Call 'fit' with appropriate arguments "
            "before using this estimator."
        )
    return estimator._model
