"""The cross-validated score of each tree on a pruning path.

`_alpha_search` is imported only where it is needed. It brings in scikit-learn's splitters and
scorers, which take longer to import than most tables take to fit.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._engine.tolerance import TOLERANCE
from hornbeam._model.model import Model
from hornbeam._model.pruning import pruning_path
from hornbeam._model.tree import Tree
from hornbeam.model_selection._dealing import Split, dealt_folds
from hornbeam.model_selection._encoded import Encoded
from hornbeam.model_selection._metrics import Floats, Truth
from hornbeam.model_selection._path_scores import ADDITIVE, Additive, Path, PathScores
from hornbeam.tree._parameters import is_int

MOST_ALPHAS = 200
"""For a score that has to see every prediction of every tree."""

Table = dict[str, NDArray[Any]]


def cross_validate_path(
    data: Encoded, groups: Any, cv: Any, scoring: Any
) -> tuple[Model, Table, str]:
    """The unpruned model of all rows, a CV tree's `cv_results_`, and the name of the score."""
    classify, weights = data.target.classes is not None, data.weights
    splits, name = _splits(data, groups, 5 if cv is None else cv), scoring
    if scoring is None and classify:
        name, weights = "accuracy", data.with_class_weight(weights)
    elif scoring is None and min(len(test) for _, test in splits) < 2:
        name = scoring = "neg_mean_squared_error"  # R² is undefined for one row.
    elif scoring is None:
        name = "r2"
    elif not isinstance(scoring, str):
        from hornbeam.model_selection._alpha_search import scorer_of

        name = scorer_of(data, scoring).name or "score"

    if name in ADDITIVE and data.target.n_outputs == 1 and (name == "accuracy") == classify:
        grown, folds = _score_paths(data, splits, ADDITIVE[name], weights)
        alphas, n_leaves = _trees_on_path(grown.trees[0])
        scores = list(np.stack([fold.at(alphas) for fold in folds], axis=2))
    else:
        from hornbeam.model_selection._alpha_search import score_alphas, scorer_of

        scorer, grown = scorer_of(data, scoring), data.grow_whole()
        alphas, n_leaves = _spread_by_size(*_trees_on_path(grown.trees[0]))
        scores = score_alphas(data, splits, scorer, alphas)
    table = {"ccp_alpha": alphas, "n_leaves": n_leaves}
    for side, by_fold in zip(("test", "train"), scores, strict=True):
        table[f"mean_{side}_score"] = by_fold.mean(axis=1)
        table[f"sem_{side}_score"] = by_fold.std(axis=1) / np.sqrt(max(len(splits) - 1, 1))
    return grown, table, name


def _splits(data: Encoded, groups: Any, cv: Any) -> list[Split]:
    if is_int(cv, 2) and groups is None:
        # Files often come sorted, by the target or by something close to it.
        return dealt_folds(*data.weighty_rows(), cv, seed=0)
    if isinstance(cv, list) and cv:
        return cv
    from hornbeam.model_selection._alpha_search import grouped_folds, splits_of

    return grouped_folds(data, groups, cv) if is_int(cv, 2) else splits_of(data, groups, cv)


def _trees_on_path(tree: Tree) -> tuple[Floats, NDArray[np.intp]]:
    """An alpha for each, and its leaves: 0, the geometric middles, and one that leaves the root."""
    if tree.n_nodes == 1:
        return np.zeros(1), np.ones(1, np.intp)
    steps = np.unique(pruning_path(tree)[0][1:])
    low, high = steps[:-1], steps[1:]
    middles = np.where(low > 0, np.sqrt(low) * np.sqrt(high), high / 2)
    # No split saves more than the root's impurity. Twice that leaves room for the folds' roots.
    alphas = np.concatenate([[0], middles, [2 * tree.impurity[0]]])
    return alphas, Path(tree).n_leaves(alphas)


def _spread_by_size(alphas: Floats, n_leaves: NDArray[np.intp]) -> tuple[Floats, NDArray[np.intp]]:
    """All of a short path. Of a long one, trees whose sizes fall by about equal ratios."""
    if len(n_leaves) <= MOST_ALPHAS:
        return alphas, n_leaves
    kept = np.unique(np.searchsorted(-n_leaves, -np.geomspace(n_leaves[0], 1, MOST_ALPHAS)))
    return alphas[kept], n_leaves[kept]


def _score_paths(
    data: Encoded, splits: Sequence[Split], metric: Additive, weights: Floats | None
) -> tuple[Model, list[PathScores]]:
    classes = data.target.classes[0].tolist() if data.target.classes else []

    def truth_of(rows: NDArray[Any]) -> Truth:
        return Truth(data.answers[rows, 0], None if weights is None else weights[rows], classes)

    def score(fold: int, model: Model) -> PathScores:
        (train, test), leaves = splits[fold], data.leaves(model)
        return PathScores(model, metric, [(leaves[rows], truth_of(rows)) for rows in (test, train)])

    return data.grow_with_folds([train for train, _ in splits], score)


def choose_row(table: Table, selection: str) -> int:
    """The smallest tree with the best score or, for "one_se", within a standard error of it."""
    means, errors = table["mean_test_score"], table["sem_test_score"]
    if np.isnan(means).all():
        raise ValueError(
            "The score is undefined on some fold, so no ccp_alpha can be chosen. "
            "Use fewer folds, or another scoring."
        )

    def last_to_reach(score: float) -> int:
        return int(np.flatnonzero(means >= score - TOLERANCE * abs(score))[-1])

    best = last_to_reach(np.nanmax(means))
    return best if selection == "best" else last_to_reach(means[best] - errors[best])
