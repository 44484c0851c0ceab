"""The cross-validated score of each tree on a pruning path."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold
from sklearn.utils import indexable

from hornbeam._engine.tolerance import TOLERANCE
from hornbeam._model.model import Model
from hornbeam._model.pruning import pruning_path
from hornbeam._model.tree import Tree
from hornbeam.model_selection._encoded import Encoded
from hornbeam.model_selection._evaluation import Plan, evaluate
from hornbeam.model_selection._folds import Rows, Split, divide
from hornbeam.model_selection._metrics import Floats, Truth
from hornbeam.model_selection._path_scores import ADDITIVE, Additive, Path, PathScores
from hornbeam.model_selection._scoring import Scorer, read_scoring
from hornbeam.tree._parameters import is_int

MOST_ALPHAS = 200
"""For a score that has to see every prediction of every tree."""

SIDES = ("test", "train")


Table = dict[str, NDArray[Any]]


def cross_validate_path(
    data: Encoded, groups: Any, cv: Any, scoring: Any
) -> tuple[Model, Table, str]:
    """The unpruned model of all rows, a CV tree's `cv_results_`, and the name of the score."""
    classify, weights = data.target.classes is not None, data.weights
    if cv is None or is_int(cv, 2):
        cv = _shuffled_folds(data, groups, cv or 5)
    rows, splits = divide(data.tree, data.X, data.y, groups, cv, {"sample_weight": weights})
    if scoring is None and not classify and min(len(test) for _, test in splits) < 2:
        scoring = "neg_mean_squared_error"  # R² is undefined for one row.
    scorer = read_scoring(data.tree, scoring, weights is not None)[None]
    if scoring is None and classify:
        weights = data.with_class_weight(weights)

    metric = ADDITIVE.get(scorer.name or "")
    if metric and data.target.n_outputs == 1 and (scorer.name == "accuracy") == classify:
        grown, folds = _score_paths(data, splits, metric, weights)
        alphas, n_leaves = _trees_on_path(grown.trees[0])
        scores = dict(zip(SIDES, np.stack([f.at(alphas) for f in folds], axis=2), strict=True))
    else:
        grown = data.grow_whole()
        alphas, n_leaves = _spread_by_size(*_trees_on_path(grown.trees[0]))
        scores = _score_candidates(data, rows, splits, scorer, alphas)
    table = {"ccp_alpha": alphas, "n_leaves": n_leaves}
    for side, by_fold in scores.items():
        table[f"mean_{side}_score"] = by_fold.mean(axis=1)
        table[f"sem_{side}_score"] = by_fold.std(axis=1) / np.sqrt(max(len(splits) - 1, 1))
    return grown, table, scorer.name or "score"


def _shuffled_folds(data: Encoded, groups: Any, count: int) -> list[Split]:
    """Splits of the rows that have any weight."""
    kept = np.arange(len(data.answers)) if data.weights is None else np.flatnonzero(data.weights)
    labels = data.answers[kept, 0]
    stratify = data.target.classes is not None and np.bincount(labels).max() >= count
    if groups is None:
        kind = StratifiedKFold if stratify else KFold
    else:
        kind = StratifiedGroupKFold if stratify else GroupKFold
        groups = np.asarray(indexable(groups, data.answers)[0])[kept]
    # Files often come sorted, by the target or by something close to it.
    splits = kind(count, shuffle=True, random_state=0).split(kept, labels, groups)
    return [(kept[train], kept[test]) for train, test in splits]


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


def _score_candidates(
    data: Encoded, rows: Rows, splits: Sequence[Split], scorer: Scorer, alphas: Floats
) -> dict[str, Floats]:
    """A scorer is given rows as the user gave them, so each fold is read afresh, as in a search."""
    estimator, types = copy(data.tree), data.training.schema.types
    if categorical := [column for column, kind in types.items() if kind.kind == "category"]:
        # Text such as "1", "2", "3+" would pass for numbers in a fold without its "3+".
        estimator.categorical_features = categorical
    candidates = [{"ccp_alpha": alpha} for alpha in alphas.tolist()]
    found = evaluate(estimator, candidates, rows, splits, Plan({None: scorer})).scores
    if ("test", None) not in found:
        raise ValueError("scoring must give one number to choose by, not several.")
    return {side: found[side, None] for side in SIDES}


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
