"""The cross-validated score of each tree on a pruning path."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._engine.tolerance import TOLERANCE
from hornbeam._model.model import Model, model_of
from hornbeam._model.pruning import pruning_path
from hornbeam._model.tree import Tree
from hornbeam.model_selection._evaluation import Plan, evaluate
from hornbeam.model_selection._families import unfitted_copy
from hornbeam.model_selection._folds import Rows, Split
from hornbeam.model_selection._metrics import Floats
from hornbeam.model_selection._path_scores import ADDITIVE, Additive, Path, path_scores
from hornbeam.model_selection._scoring import Scorer

MOST_ALPHAS = 200
"""For a score that has to see every prediction of every tree."""

SIDES = ("test", "train")


def alpha_table(
    estimator: Any,
    grown: Model,
    rows: Rows,
    splits: Sequence[Split],
    scorer: Scorer,
    score_weights: Floats | None,
) -> dict[str, NDArray[Any]]:
    """A CV tree's `cv_results_`. `grown` is the unpruned `estimator`, fitted on all the rows."""
    alphas = _one_alpha_per_tree(grown.trees[0])
    n_leaves = Path(grown.trees[0]).n_leaves(alphas)
    metric = ADDITIVE.get(scorer.name or "")
    classify = grown.target.classes is not None
    if metric and grown.target.n_outputs == 1 and (scorer.name == "accuracy") == classify:
        folds = [_fold_scores(estimator, rows, s, score_weights, metric, alphas) for s in splits]
        scores = dict(zip(SIDES, np.stack(folds, axis=2), strict=True))
    else:
        kept = _spread_by_size(n_leaves)
        alphas, n_leaves = alphas[kept], n_leaves[kept]
        candidates = [{"ccp_alpha": alpha} for alpha in alphas.tolist()]
        found = evaluate(estimator, candidates, rows, splits, Plan({None: scorer})).scores
        if ("test", None) not in found:
            raise ValueError("scoring must give one number to choose by, not several.")
        scores = {side: found[side, None] for side in SIDES}
    table = {"ccp_alpha": alphas, "n_leaves": n_leaves}
    for side, by_fold in scores.items():
        table[f"mean_{side}_score"] = by_fold.mean(axis=1)
        table[f"sem_{side}_score"] = by_fold.std(axis=1) / np.sqrt(max(len(splits) - 1, 1))
    return table


def _one_alpha_per_tree(tree: Tree) -> Floats:
    """0, the geometric middle of each stretch of the path, and an alpha that leaves only a root."""
    if tree.n_nodes == 1:
        return np.zeros(1)
    steps = np.unique(pruning_path(tree)[0][1:])
    low, high = steps[:-1], steps[1:]
    middles = np.where(low > 0, np.sqrt(low) * np.sqrt(high), high / 2)
    # No split saves more than the root's impurity. Twice that leaves room for the folds' roots.
    return np.concatenate([[0], middles, [2 * tree.impurity[0]]])


def _spread_by_size(n_leaves: NDArray[np.intp]) -> NDArray[np.intp]:
    """All of a short path. Of a long one, trees whose sizes fall by about equal ratios."""
    if len(n_leaves) <= MOST_ALPHAS:
        return np.arange(len(n_leaves))
    return np.unique(np.searchsorted(-n_leaves, -np.geomspace(n_leaves[0], 1, MOST_ALPHAS)))


def _fold_scores(
    estimator: Any,
    rows: Rows,
    split: Split,
    weights: Floats | None,
    metric: Additive,
    alphas: Floats,
) -> list[Floats]:
    train, test = (rows.take(positions) for positions in split)
    fitted = unfitted_copy(estimator).fit(train.X, train.y, **train.fit_arguments)
    model, sides = model_of(fitted), []
    for part, positions in ((test, split[1]), (train, split[0])):
        truth = part.truth(model.target, None if weights is None else weights[positions])
        sides.append((fitted.apply(part.X), truth))
    return path_scores(model, metric, alphas, sides)


def choose_row(table: dict[str, NDArray[Any]], selection: str) -> int:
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
