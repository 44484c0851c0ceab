"""What a cross-validated tree needs scikit-learn for: any splitter, and any scorer."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold
from sklearn.utils import indexable

from hornbeam._estimator.folds import Fold
from hornbeam._metrics import Floats
from hornbeam._tuning.encoded import EncodedProblem
from hornbeam._tuning.evaluation import ScoringPlan, evaluate
from hornbeam._tuning.fold_data import FoldRows, divide
from hornbeam._tuning.scoring import Scorer, read_scoring


def splits_of(data: EncodedProblem, groups: Any, cv: Any) -> list[Fold]:
    return divide(data.tree, data.X, data.given_y, groups, cv, {})[1]


def grouped_folds(data: EncodedProblem, groups: Any, count: int) -> list[Fold]:
    rows, classes = data.weighty_rows()
    stratify = classes is not None and np.bincount(classes).max() >= count
    kind = StratifiedGroupKFold if stratify else GroupKFold
    splitter = kind(count, shuffle=True, random_state=0)
    groups = np.asarray(indexable(groups, data.y)[0])[rows]
    return [(rows[train], rows[test]) for train, test in splitter.split(rows, classes, groups)]


def scorer_of(data: EncodedProblem, scoring: Any) -> Scorer:
    (y,) = indexable(data.given_y)
    return read_scoring(data.tree, scoring, y, data.weights is not None)[None]


def score_alphas(
    data: EncodedProblem, splits: Sequence[Fold], scorer: Scorer, alphas: Floats
) -> list[Floats]:
    """The held-out and the training scores, by alpha and fold.

    A scorer is given rows as the user gave them, so each fold is read afresh, as in a search.
    """
    estimator, types = copy(data.tree), data.training.schema.types
    if categorical := [column for column, kind in types.items() if kind.kind == "category"]:
        # Text such as "1", "2", "3+" would pass for numbers in a fold without its "3+".
        estimator.categorical_features = categorical
    X, y = indexable(data.X, data.given_y)
    rows, plan = FoldRows(X, y, {"sample_weight": data.weights}), ScoringPlan({None: scorer})
    found = evaluate(estimator, [{"ccp_alpha": a} for a in alphas.tolist()], rows, splits, plan)
    if ("test", None) not in found.scores:
        raise ValueError("scoring must give one number to choose by, not several.")
    return [found.scores[side, None] for side in plan.sides]
