"""The cross-validated score of each tree on a pruning path.

`alpha_search` is imported only where it is needed. It brings in scikit-learn's splitters and
scorers, which take longer to import than most tables take to fit.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._estimator.copies import find_copies
from hornbeam._estimator.folds import Fold, shuffled_folds
from hornbeam._estimator.parameters import is_int
from hornbeam._metrics import ADDITIVE, Additive, Floats, Truth, mean_and_std, r2
from hornbeam._model.costs import MEAN_COST
from hornbeam._model.tree import Tree
from hornbeam._numerics.units import in_range, unit_of
from hornbeam._prune.pruning import pruning_path
from hornbeam._threads import run_in_threads
from hornbeam._tuning.encoded import EncodedProblem
from hornbeam._tuning.path_scores import PathScores, PruningOrder

MOST_ALPHAS = 200
"""For a score that has to see every prediction of every tree."""

BRIER = "neg_brier_score"
_NEG_MEAN_COST = Additive("costs", lambda total, truth: -total / truth.weight)

CvResults = dict[str, NDArray[Any]]


def cross_validate_path(
    data: EncodedProblem, tree: Tree, splits: Sequence[Fold], scoring: Any, is_auto: bool
) -> dict[str, CvResults]:
    """For the unpruned tree of all rows, a CV tree's `cv_results_` by the name of each score.

    `is_auto` asks for the default scores of `selection="auto"`.
    """
    classify, weights, name = data.target.classes is not None, data.weights, scoring
    is_auto = is_auto and scoring is None and data.target.n_outputs == 1
    additive = ADDITIVE if data.costs is None else ADDITIVE | {MEAN_COST: _NEG_MEAN_COST}
    if scoring is None and classify:
        name = "accuracy" if data.costs is None else MEAN_COST
        weights = data.with_class_weight(weights)
    elif scoring is None and not is_auto and min(len(test) for _, test in splits) < 2:
        name = scoring = "neg_mean_squared_error"  # R² is undefined for one row.
    elif scoring is None:
        name = "r2"
    elif not isinstance(scoring, str):
        from hornbeam._tuning.alpha_search import scorer_of

        name = scorer_of(data, scoring).name or "score"

    if name == "neg_mean_squared_error" and abs(np.log10(unit_of(data.y))) > 150:
        raise ValueError(
            "The squares of y are too large or too small for a float64, so they cannot rank trees. "
            "Use scoring='neg_root_mean_squared_error', or rescale y."
        )

    alphas, n_leaves = _trees_on_path(tree)
    if name in additive and data.target.n_outputs == 1 and additive[name].for_classes == classify:
        metrics = {name: additive[name]}
        if is_auto:
            metrics |= {BRIER: ADDITIVE[BRIER]} if classify else {name: _r2_of_all_rows(data)}
        folds = _score_paths(data, splits, list(metrics.values()), weights)
        by_metric = np.stack([fold.at(alphas) for fold in folds], axis=-1)
        scores = dict(zip(metrics, by_metric, strict=True))
    else:
        from hornbeam._tuning.alpha_search import score_alphas, scorer_of

        alphas, n_leaves = _sample_by_size(alphas, n_leaves)
        scores = {name: score_alphas(data, splits, scorer_of(data, scoring), alphas)}
    path = {"ccp_alpha": alphas, "n_leaves": n_leaves}
    return {name: path | _over_folds(sides) for name, sides in scores.items()}


def _r2_of_all_rows(data: EncodedProblem) -> Additive:
    """R² against the variance of all rows. Otherwise a fold of little variance would dominate."""
    weights = None if data.weights is None else in_range(data.weights)
    whole = Truth(data.y[:, 0], weights, [], unit_of(data.y))
    variance = whole.sum_of_squares / whole.weight

    def score(total: Floats, truth: Truth) -> Floats:
        return r2(total / truth.weight, variance) if variance else np.ones(len(total))

    return ADDITIVE["r2"]._replace(score=score)


def _over_folds(sides: Sequence[Floats]) -> CvResults:
    table = {}
    for side, by_fold in zip(("test", "train"), sides, strict=True):
        # A fold that lacks a rare class has no AUC, whatever the tree.
        is_defined = ~np.isnan(by_fold).all(axis=0)
        if 0 < is_defined.sum() < len(is_defined):
            by_fold = by_fold[:, is_defined]
        table[f"mean_{side}_score"], std = mean_and_std(by_fold)
        table[f"sem_{side}_score"] = std / np.sqrt(max(by_fold.shape[1] - 1, 1))
    return table


def folds_of(data: EncodedProblem, groups: Any, cv: Any) -> list[Fold]:
    if is_int(cv, 2) and groups is None:
        # Files often come sorted, by the target or by something close to it.
        rows, classes = data.weighty_rows()
        copies = find_copies(data.training.table, data.y)
        return shuffled_folds(rows, classes, cv, 0, None if copies is None else copies[rows])
    if isinstance(cv, list) and cv:
        return cv
    from hornbeam._tuning.alpha_search import grouped_folds, splits_of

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
    return alphas, PruningOrder(tree).n_leaves(alphas)


def _sample_by_size(alphas: Floats, n_leaves: NDArray[np.intp]) -> tuple[Floats, NDArray[np.intp]]:
    """All of a short path. Of a long one, trees whose sizes fall by about equal ratios."""
    if len(n_leaves) <= MOST_ALPHAS:
        return alphas, n_leaves
    kept = np.unique(np.searchsorted(-n_leaves, -np.geomspace(n_leaves[0], 1, MOST_ALPHAS)))
    return alphas[kept], n_leaves[kept]


def _score_paths(
    data: EncodedProblem, splits: Sequence[Fold], metrics: list[Additive], weights: Floats | None
) -> list[PathScores]:
    classes = data.target.classes[0].tolist() if data.target.classes else []
    is_plain = (
        data.weights is None and data.training.settings.directions is None and data.costs is None
    )
    holds_counts = bool(classes) and is_plain and data.tree.class_weight is None
    weights, unit = None if weights is None else in_range(weights), unit_of(data.y)

    def truth_of(rows: NDArray[Any]) -> Truth:
        return Truth(data.y[rows, 0], None if weights is None else weights[rows], classes, unit)

    def score(fold: int) -> PathScores:
        train, test = splits[fold]
        # Folds run side by side, and those of the last round share the threads that are left.
        n_beside = min(data.n_threads, len(splits) - fold + fold % data.n_threads)
        model = data.grow(train, -(-data.n_threads // n_beside))
        leaves = data.leaves(model)
        trained = None if holds_counts else leaves[train]
        sides = [(leaves[test], truth_of(test)), (trained, truth_of(train))]
        return PathScores(model, metrics, sides, data.costs)

    return run_in_threads(score, range(len(splits)), data.n_threads)
