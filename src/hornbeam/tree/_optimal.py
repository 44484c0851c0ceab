"""Optimal trees: small trees whose splits are searched together."""

from typing import Any

from sklearn.utils import Tags

from hornbeam._estimator.base import Classifier, Regressor
from hornbeam._estimator.docstrings import documented
from hornbeam._estimator.optimal_tree import OptimalTree
from hornbeam._estimator.parameters import keep_parameters
from hornbeam.tree._cart import DecisionTreeClassifier, DecisionTreeRegressor


@documented
class OptimalTreeClassifier(Classifier, OptimalTree):
    """A small tree that predicts classes, searched as a whole for the least cost of mistakes."""

    _plain = DecisionTreeClassifier

    def __init__(
        self,
        max_leaf_nodes: int | str | None = "auto",
        *,
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        search: str = "fast",
        time_limit: float | None = None,
        class_weight: Any = None,
        costs: Any = None,
        categorical_features: Any = "from_dtype",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = False
        return tags


@documented
class OptimalTreeRegressor(Regressor, OptimalTree):
    """A small tree that predicts numbers, searched as a whole for the least squared error."""

    _plain = DecisionTreeRegressor

    def __init__(
        self,
        max_leaf_nodes: int | str | None = "auto",
        *,
        max_depth: int | None = None,
        min_samples_leaf: float = 1,
        search: str = "fast",
        time_limit: float | None = None,
        categorical_features: Any = "from_dtype",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())
