"""How time and memory grow with the trees of a warm start, with blanks, and with categories.

python -m benchmarks.growth
"""

import tracemalloc
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

import hornbeam as hb
from benchmarks.timing import best_time, print_header, print_row, seconds

ADDED = 32


def time_to_add(kind: type, n_trees: int, oob_score: bool, n_added: int) -> float:
    """The mean, since a fit now and then packs the latest trees together."""
    X, y = make_classification(500, 10, random_state=0)
    forest = kind(n_trees, warm_start=True, oob_score=oob_score, n_jobs=1, random_state=0).fit(X, y)

    def add_trees() -> None:
        for _ in range(n_added):
            forest.n_estimators += 1
            forest.fit(X, y)

    return best_time(add_trees, 0)[0] / n_added


def warm_starts() -> None:
    print_header("Adding one tree, 500 rows", "To 100 trees", "To 5,000 trees")
    for oob_score in False, True:
        for name, kind, n_added in (
            ("hornbeam", hb.RandomForestClassifier, ADDED),
            ("scikit-learn", RandomForestClassifier, 2),
        ):
            times = [time_to_add(kind, n_trees, oob_score, n_added) for n_trees in (100, 5000)]
            print_row([name + ", with `oob_score`" * oob_score, *map(seconds, times)])


def blank_table(n_rows: int) -> tuple[Any, Any]:
    """Ten columns that are 60% blank, and 20 random classes."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_rows, 10)), rng.integers(20, size=n_rows)
    return np.where(rng.random(X.shape) < 0.6, np.nan, X), y


def blanks() -> None:
    print_header(
        *("C4.5, 60% blanks, 20 random classes", "Rows at all nodes", "Growing", "For each row"),
        *("With pruning", "On all cores"),
    )
    hb.C45Classifier().fit(*blank_table(200))
    for n_rows in 5000, 10_000, 30_000:
        X, y = blank_table(n_rows)
        growing, tree = best_time(partial(hb.C45Classifier(prune=False, n_jobs=1).fit, X, y), 0.4)
        whole, _ = best_time(partial(hb.C45Classifier(n_jobs=1).fit, X, y), 0.4)
        shared, _ = best_time(partial(hb.C45Classifier().fit, X, y), 0.4)
        n_visits = sum(node.rows for node in tree.nodes_)
        cells = seconds(growing), f"{growing / n_visits * 1e9:.0f} ns", seconds(whole)
        print_row([f"{n_rows:,} rows", f"{n_visits:,}", *cells, seconds(shared)])


def categories() -> None:
    print_header("Depth 3, three rows for each category", "Fit", "Peak memory")
    rng, tree = np.random.default_rng(0), hb.DecisionTreeClassifier(max_depth=3, n_jobs=1)
    for n_categories, n_classes in (10_000, 500), (100_000, 500), (100_000, 5000):
        codes = rng.integers(n_categories, size=(n_rows := 3 * n_categories))
        X = pd.DataFrame({"shop": pd.Categorical(codes), "size": rng.normal(size=n_rows)})
        noise = rng.integers(n_classes, size=n_rows)
        y = np.where(rng.random(n_rows) < 0.7, codes % n_classes, noise)
        time, _ = best_time(partial(tree.fit, X, y), 0, least=2)
        tracemalloc.start()
        tree.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        title = f"{n_categories:,} categories, {n_classes:,} classes"
        print_row([title, seconds(time), f"{peak / 1e6:.0f} MB"])


def main() -> None:
    hb.RandomForestClassifier(30, oob_score=True).fit(*make_classification(random_state=0))
    warm_starts()
    blanks()
    categories()


if __name__ == "__main__":
    main()
