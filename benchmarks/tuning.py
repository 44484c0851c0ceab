"""Searches and the pruning path, against scikit-learn's search over its own trees.

Run `python -m benchmarks.tuning`, with words from the jobs' titles to choose among them.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import sklearn.ensemble
import sklearn.model_selection
import sklearn.tree
from sklearn import datasets

import hornbeam
from benchmarks.timing import best_time, print_header, print_row, seconds, warm_time

PRUNING_GRIDS = {
    "100 alphas": {"ccp_alpha": np.geomspace(1e-5, 0.1, 100)},
    "10 depths x 10 split sizes": {
        "max_depth": [2, 3, 4, 5, 6, 8, 10, 12, 16, None],
        "min_samples_split": [2, 3, 5, 8, 12, 20, 30, 50, 80, 120],
    },
}
FOREST_GRID = {"n_estimators": [10, 50, 100], "min_samples_split": [3, 6, 9]}

Job = Callable[[], float]
"""Does the work, and gives a figure to compare."""


def _data(name: str, n_rows: int) -> tuple[Any, Any]:
    if name == "breast cancer":
        X, y = datasets.load_breast_cancer(return_X_y=True)
    elif name == "two-class":
        X, y = datasets.make_classification(n_rows, 20, n_informative=10, random_state=0)
    else:
        X, y = datasets.make_friedman1(n_rows, 20, noise=1, random_state=0)
    return X.astype(np.float32), y


def _kind(name: str) -> str:
    return "Regressor" if name == "Friedman" else "Classifier"


def _search(home: Any, estimator: Any, grid: dict[str, Any], X: Any, y: Any) -> float:
    return home.GridSearchCV(estimator, grid, cv=5).fit(X, y).best_score_


def _path(estimator: Any, X: Any, y: Any) -> float:
    return estimator.cost_complexity_pruning_path(X, y).ccp_alphas[-1]


def jobs() -> Iterator[tuple[str, Job, Job]]:
    """Each job's title, then hornbeam's and scikit-learn's way to do it. Searches use one core."""
    ours, theirs = partial(_search, hornbeam), partial(_search, sklearn.model_selection)
    for name, n_rows in (("breast cancer", 569), ("two-class", 2000), ("Friedman", 2000)):
        data, tree = _data(name, n_rows), f"DecisionTree{_kind(name)}"
        for title, grid in PRUNING_GRIDS.items():
            yield (
                f"search {title}, {name}, {n_rows:,} rows",
                partial(ours, getattr(hornbeam, tree)(random_state=0, n_jobs=1), grid, *data),
                partial(theirs, getattr(sklearn.tree, tree)(random_state=0), grid, *data),
            )
    for name, n_rows in (("breast cancer", 569), ("two-class", 2000), ("Friedman", 1000)):
        data, forest = (FOREST_GRID, *_data(name, n_rows)), f"RandomForest{_kind(name)}"
        yield (
            f"search 9 forests, {name}, {n_rows:,} rows",
            partial(ours, getattr(hornbeam, forest)(random_state=0, n_jobs=1), *data),
            partial(theirs, getattr(sklearn.ensemble, forest)(random_state=0), *data),
        )
    for name in ("two-class", "Friedman"):
        data, tree = _data(name, 20_000), f"DecisionTree{_kind(name)}"
        yield (
            f"pruning path, {name}, 20,000 rows",
            partial(_path, getattr(hornbeam, tree)(), *data),
            partial(_path, getattr(sklearn.tree, tree)(random_state=0), *data),
        )


def main(*words: str) -> None:
    print_header("Job", "hornbeam", "scikit-learn", "Ratio", "Best scores, or last alphas")
    for title, ours, theirs in jobs():
        if all(word in title for word in words):
            (time, figure), (their_time, their_figure) = warm_time(ours), best_time(theirs)
            ratio, figures = f"{their_time / time:.0f}x", f"{figure:.4f}, {their_figure:.4f}"
            print_row([title, seconds(time), seconds(their_time), ratio, figures])


if __name__ == "__main__":
    main(*sys.argv[1:])
