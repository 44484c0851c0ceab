"""Fitting a CV tree: which tree of a cross-validated pruning path to keep."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from hornbeam._data.costs import Costs, class_factors
from hornbeam._estimator.base import Classifier, SearchedTree
from hornbeam._estimator.folds import Fold
from hornbeam._estimator.leaf_size import chases_outliers, large_leaf
from hornbeam._estimator.parameters import CV_TREE_RULES
from hornbeam._metrics import LUCK, near_margin
from hornbeam._model.model import Model
from hornbeam._model.tree import Tree
from hornbeam._numerics.tolerance import TOLERANCE
from hornbeam._prune.pruning import prune_by_alpha
from hornbeam._tuning.alpha_table import BRIER, CvResults, cross_validate_path, folds_of
from hornbeam._tuning.encoded import EncodedProblem


class _Choice(NamedTuple):
    """A tree on the pruning path, as a row in the table of the score that chose it."""

    score_name: str
    table: CvResults
    row: int

    @property
    def n_leaves(self) -> int:
        return int(self.table["n_leaves"][self.row])


class CrossValidatedTree(SearchedTree):
    """Fitting, for both kinds of CV tree."""

    _rules = CV_TREE_RULES

    cv: Any
    scoring: Any
    selection: str
    min_samples_leaf: float | str

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the tree, and prune it by the `ccp_alpha` that does best on held-out folds.

        `sample_weight` also weighs the scores. `groups` goes to the splitter.
        """
        self._check_parameters()
        is_auto = self.min_samples_leaf == "auto"
        least = 1 if is_auto else self.min_samples_leaf
        data = EncodedProblem(self._plain_tree(min_samples_leaf=least), X, y, sample_weight)
        splits = folds_of(data, groups, 5 if self.cv is None else self.cv)
        rows, classes = data.weighty_rows()
        grown, large = data.grow(), large_leaf(data.y[rows], classes is not None) if is_auto else 1
        could_split, choice = grown.trees[0].n_nodes > 1, None
        if large == 1 or not chases_outliers(grown.trees[0], large):
            choice = self._choose(data, grown, splits)
        if choice is None or (choice.n_leaves == 1 and could_split and large > 1):
            data = data.with_leaf_size(large)
            grown = data.grow()
            choice = self._choose(data, grown, splits)
        if choice.n_leaves == 1:
            warnings.warn(self._single_leaf_message(could_split, data), stacklevel=2)
        self.scoring_, self.cv_results_, self.best_index_ = choice
        self.ccp_alpha_ = float(choice.table["ccp_alpha"][choice.row])
        self.min_samples_leaf_ = data.tree.min_samples_leaf
        self.max_features_ = data.training.settings.max_features
        self._adopt(replace(grown, trees=(prune_by_alpha(grown.trees[0], self.ccp_alpha_),)))
        return self

    def _choose(self, data: EncodedProblem, grown: Model, splits: list[Fold]) -> _Choice:
        selection = self.selection
        tables = cross_validate_path(
            data, grown.trees[0], splits, self.scoring, selection == "auto"
        )
        if selection == "auto" and isinstance(self, Classifier) and len(tables) == 1:
            selection = "one_se"  # Without the Brier score as a check, noise would pass for signal.
        stake = 1.0 if data.costs is None else _usual_cost(data.costs, grown.trees[0])
        score_name, row = choose_tree(tables, selection, grown.trees[0].rows[0], stake)
        return _Choice(score_name, tables[score_name], row)

    def _without_search(self) -> Any:
        plain = self._plain_tree(ccp_alpha=self.ccp_alpha_)
        if self.min_samples_leaf == "auto":
            plain.min_samples_leaf = getattr(self, "min_samples_leaf_", 1)  # Format 1 lacks it.
        plain.max_features_ = self.max_features_
        return plain

    def _single_leaf_message(self, could_split: bool, data: EncodedProblem) -> str:
        message = "The tree is a single leaf, which predicts the same for every row: "
        if not could_split:
            return message + "no split could be made."
        message += "no larger tree did clearly better on held-out rows."
        is_default = self.scoring is None and data.target.n_outputs == 1
        if self.selection == "auto" and is_default:
            return message + " The columns may say little about the target, or the rows be too few."
        if self.selection != "auto" and is_default:
            return message + " If a class is rare or the target is skewed, try selection='auto'."
        return message + " Try selection='best'." * (self.selection != "best")


def _usual_cost(costs: Costs, tree: Tree) -> float:
    """The root mean square of what it costs to misjudge a row."""
    return float(np.sqrt(tree.value(0) @ class_factors(costs) ** 2))


def choose_tree(
    tables: Mapping[str, CvResults], selection: str, n_rows: int, stake: float = 1.0
) -> tuple[str, int]:
    """The score that decides, and the row of its table. With two scores, the larger tree wins.

    `stake` is the usual cost of a mistake.
    """
    rows = {name: _choose_row(table, selection) for name, table in tables.items()}
    # On noise, some tree is usually more accurate than the root by luck. Few beat its Brier.
    prefers_root = len(rows) > 1 and tables[BRIER]["n_leaves"][rows[BRIER]] == 1
    first = next(iter(tables))  # Accuracy, or the mean cost.
    if prefers_root and not _is_beyond_luck(tables[first], rows[first], stake / np.sqrt(n_rows)):
        return BRIER, rows[BRIER]
    name = min(rows, key=rows.__getitem__)
    return name, rows[name]


def _is_beyond_luck(accuracies: CvResults, row: int, noise: float) -> bool:
    """Whether a tree is clearly more accurate than the root, though its Brier may be worse."""
    means = accuracies["mean_test_score"]
    error = max(accuracies["sem_test_score"][row], 0.5 * noise)
    return bool(means[row] - means[-1] > LUCK * error)


def _choose_row(table: CvResults, selection: str) -> int:
    """The smallest tree whose score is as near to the best as `selection` asks."""
    means, errors = table["mean_test_score"], table["sem_test_score"]
    if np.isnan(means).all():
        raise ValueError(
            "The score is undefined on the folds, so no ccp_alpha can be chosen. "
            "Use fewer folds, or another scoring."
        )

    def last_to_reach(score: float) -> int:
        return int(np.flatnonzero(means >= score - TOLERANCE * abs(score))[-1])

    best = last_to_reach(np.nanmax(means))
    if selection == "best":
        return best
    margin = errors[best]
    if selection == "auto":
        margin = near_margin(margin, means[best] - means[-1])
    return last_to_reach(means[best] - margin)
