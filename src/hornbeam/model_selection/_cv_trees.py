"""Trees that choose their own `ccp_alpha` by cross-validation."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

from hornbeam._model.pruning import prune_by_alpha
from hornbeam._model.state import parameter_defaults
from hornbeam.model_selection._alpha_table import choose_row, cross_validate_path
from hornbeam.model_selection._encoded import Encoded
from hornbeam.tree._base import Classifier, Regressor, TreeEstimator
from hornbeam.tree._cart import DecisionTreeClassifier, DecisionTreeRegressor, keep_parameters
from hornbeam.tree._manual import documented
from hornbeam.tree._parameters import RULES, Rule, check_parameters, is_int, one_of

_RULES: dict[str, Rule] = {
    **RULES,
    "cv": (
        lambda v: v is None or is_int(v, 2) or _is_splitter(v),
        "an int of at least 2, a splitter, or a list of (train, test) positions",
    ),
    "scoring": (
        lambda v: v is None or isinstance(v, str) or callable(v),
        "None, the name of a scorer, or a scorer",
    ),
    "selection": one_of("one_se", "best"),
}

_MANUAL = """

    It grows the whole tree, scores every tree on its pruning path with one more fit per fold, and
    keeps the one that `selection` picks.

    Attributes
    ----------
    ccp_alpha_ : float
        The choice.
    cv_results_ : dict of arrays
        A row for each tree of the path: `ccp_alpha`, `n_leaves`, `mean_test_score`, its standard
        error `sem_test_score`, `mean_train_score` and `sem_train_score`. These scores made the
        choice, so judge the model on other rows.
    best_index_ : int
        The chosen row.
    scoring_ : str
        The name of the score.
    """


def _is_splitter(cv: Any) -> bool:
    return not isinstance(cv, str) and (hasattr(cv, "split") or hasattr(cv, "__iter__"))


class CrossValidatedTree(TreeEstimator):
    _plain: ClassVar[Any]

    cv: Any
    scoring: Any
    selection: str

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the tree, and prune it by the `ccp_alpha` that does best on held-out folds.

        `sample_weight` also weighs the scores. `groups` goes to the splitter.
        """
        check_parameters(self, isinstance(self, Classifier), _RULES)
        data = Encoded(self._plain_tree(0.0), X, y, sample_weight)
        grown, table, score_name = cross_validate_path(data, groups, self.cv, self.scoring)
        chosen = choose_row(table, self.selection)
        alpha = float(table["ccp_alpha"][chosen])
        tree = prune_by_alpha(grown.trees[0], alpha)
        if tree.n_nodes == 1:
            warnings.warn(self._single_leaf_message(grown.trees[0].n_leaves), stacklevel=2)
        self._adopt(replace(grown, trees=(tree,)))
        self.max_features_ = data.training.settings.max_features
        self.ccp_alpha_, self.cv_results_, self.best_index_ = alpha, table, chosen
        self.scoring_ = score_name
        return self

    def _plain_tree(self, ccp_alpha: float) -> Any:
        """An unfitted tree with the same settings, and this alpha in place of the search."""
        shared = parameter_defaults(self._plain).keys() & vars(self).keys()
        return self._plain(ccp_alpha=ccp_alpha, **{name: vars(self)[name] for name in shared})

    def _single_leaf_message(self, n_grown_leaves: int) -> str:
        opening = "The tree is a single leaf, which predicts the same for every row: "
        if n_grown_leaves == 1:
            return opening + "no split could be made."
        advice = [" Try selection='best'."] * (self.selection != "best")
        if isinstance(self, Classifier) and self.scoring is None:
            advice.append(" If a class is rare, try class_weight='balanced'.")
        return opening + "no larger tree did clearly better on held-out rows." + "".join(advice)


@documented
class DecisionTreeClassifierCV(Classifier, CrossValidatedTree):
    __doc__ = "A `DecisionTreeClassifier`, pruned by cross-validation." + _MANUAL
    _plain = DecisionTreeClassifier

    def __init__(
        self,
        *,
        cv: Any = 5,
        scoring: Any = None,
        selection: str = "one_se",
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())


@documented
class DecisionTreeRegressorCV(Regressor, CrossValidatedTree):
    __doc__ = "A `DecisionTreeRegressor`, pruned by cross-validation." + _MANUAL
    _plain = DecisionTreeRegressor

    def __init__(
        self,
        *,
        cv: Any = 5,
        scoring: Any = None,
        selection: str = "one_se",
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        keep_parameters(self, locals())
