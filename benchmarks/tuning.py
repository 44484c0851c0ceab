"""Searches, curves, the cross-validated trees and pruning.

    python -m benchmarks.tuning [targets] [sizes]

`targets` is beside scikit-learn's search over its own trees. `sizes` has every feature at 150 rows
and at a million.
"""

import sys
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import sklearn.ensemble
import sklearn.model_selection
import sklearn.tree
from scipy.stats import loguniform, randint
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


def target_jobs() -> Iterator[tuple[str, Job, Job]]:
    """Each job's title, then hornbeam's and scikit-learn's way to do it. Searches use one core."""
    ours, theirs = partial(_search, hornbeam), partial(_search, sklearn.model_selection)
    for name, n_rows in (("breast cancer", 569), ("Friedman", 1000)):
        data, tree = _data(name, n_rows), f"DecisionTree{_kind(name)}"
        for title, grid in PRUNING_GRIDS.items():
            yield (
                f"search {title}, {name}, {n_rows:,} rows",
                partial(ours, getattr(hornbeam, tree)(random_state=0, n_jobs=1), grid, *data),
                partial(theirs, getattr(sklearn.tree, tree)(random_state=0), grid, *data),
            )
    for name, n_rows in (("breast cancer", 569), ("Friedman", 1000)):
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


def beside_scikit_learn() -> None:
    print_header("Job", "hornbeam", "scikit-learn", "Ratio", "Best scores, or last alphas")
    for title, ours, theirs in target_jobs():
        (time, figure), (their_time, their_figure) = warm_time(ours, 0.5), best_time(theirs, 0)
        ratio, figures = f"{their_time / time:.0f}x", f"{figure:.4f}, {their_figure:.4f}"
        print_row([title, seconds(time), seconds(their_time), ratio, figures])


def features(home: Any, trees: Any, n_rows: int) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Each feature that a library has, on all cores. The first is the measure of the others."""
    classes, numbers = _data("two-class", n_rows), _data("Friedman", n_rows)
    tree, depths = trees.DecisionTreeClassifier(random_state=0), range(1, 21)
    yield "one full tree", partial(tree.fit, *classes)
    yield "pruning path", partial(tree.cost_complexity_pruning_path, *classes)
    search = home.GridSearchCV(tree, {"max_depth": depths}, scoring="roc_auc")
    yield "grid of 20 depths, by AUC", partial(search.fit, *classes)
    curve = partial(home.validation_curve, tree, param_name="max_depth", param_range=depths)
    yield "curve of 20 depths", partial(curve, *classes)
    space = {"min_samples_split": randint(2, 100), "ccp_alpha": loguniform(1e-7, 0.1)}
    search = home.RandomizedSearchCV(trees.DecisionTreeRegressor(), space, random_state=0)
    yield "10 random settings, regression", partial(search.fit, *numbers)
    if home is hornbeam:
        yield "DecisionTreeClassifierCV", partial(hornbeam.DecisionTreeClassifierCV().fit, *classes)
        yield "DecisionTreeRegressorCV", partial(hornbeam.DecisionTreeRegressorCV().fit, *numbers)
        yield "prune the full tree", partial(hornbeam.prune, tree, ccp_alpha=1e-5, max_depth=12)


def at_both_sizes() -> None:
    print_header("Job", "150 rows", "Against scikit-learn", "1,000,000 rows", "In fits", "Peak")
    theirs, one_fit = dict(features(sklearn.model_selection, sklearn.tree, 150)), 0.0
    small, large = (features(hornbeam, hornbeam, n_rows) for n_rows in (150, 1_000_000))
    for _, job in features(hornbeam, hornbeam, 100_000):
        job()  # Large tables have kernels of their own.
    for (title, small_job), (_, large_job) in zip(small, large, strict=True):
        short, _ = warm_time(small_job, 0.2)
        ratio = f"{best_time(theirs[title], 0.2)[0] / short:.1f}x" if title in theirs else ""
        tracemalloc.start()
        long, _ = best_time(large_job, 0)
        peak, one_fit = f"{tracemalloc.get_traced_memory()[1] / 1e6:,.0f} MB", one_fit or long
        tracemalloc.stop()
        print_row([title, seconds(short), ratio, seconds(long), f"{long / one_fit:.2g}", peak])


def main(*parts: str) -> None:
    for name, table in (("targets", beside_scikit_learn), ("sizes", at_both_sizes)):
        if name in parts or not parts:
            table()


if __name__ == "__main__":
    main(*sys.argv[1:])
