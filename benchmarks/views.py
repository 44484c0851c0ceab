"""Text, DOT, pictures, rules and reports, beside scikit-learn's where it has them.

python -m benchmarks.views [iris] [100k] [million]
"""

import io
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import sklearn.tree
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.datasets import load_iris, make_classification

import hornbeam as hb
from benchmarks.timing import best_time, print_header, print_row, seconds, warm_time

Job = Callable[[], Any]


def iris() -> tuple[Any, Any]:
    X, y = load_iris(return_X_y=True)
    return hb.DecisionTreeClassifier().fit(X, y), X


def hundred_thousand_rows() -> tuple[Any, Any]:
    X, y = make_classification(100_000, 20, n_informative=10, random_state=0)
    return hb.DecisionTreeClassifier().fit(X, y), X


def million_nodes() -> tuple[Any, Any]:
    X = np.random.default_rng(0).random((500_001, 4))
    return hb.DecisionTreeRegressor().fit(X, X @ [1, 2, 3, 4]), X


TREES = {"iris": iris, "100k": hundred_thousand_rows, "million": million_nodes}


def plot(library: Any, tree: Any) -> Any:
    figure = FigureCanvasAgg(Figure((16, 8))).figure
    library.plot_tree(tree, max_depth=4, filled=True, ax=figure.subplots())
    return figure


def jobs(ours: Any, X: Any) -> Iterator[tuple[str, Job, Job | None]]:
    theirs = hb.to_sklearn(ours)
    is_huge = len(ours.nodes_) > 100_000
    shared: dict[str, Callable[[Any, Any], Any]] = {
        "export_text": lambda library, tree: library.export_text(tree),
        "export_graphviz": lambda library, tree: library.export_graphviz(
            tree, filled=True, max_depth=12 if is_huge else None
        ),
        "plot_tree, depth 4": plot,
        "the same, saved as PNG": lambda library, tree: plot(library, tree).savefig(io.BytesIO()),
    }
    for name, view in shared.items():
        yield (
            name + ", depth 12" * (is_huge and name == "export_graphviz"),
            lambda view=view: view(hb, ours),
            lambda view=view: view(sklearn.tree, theirs),
        )
    yield (
        "node_rows (decision_path)",
        lambda: hb.node_rows(ours, X, 2),
        lambda: theirs.decision_path(X)[:, [2]].nonzero()[0],
    )
    yield "draw", lambda: hb.draw(ours).svg, None
    yield "draw, highlight", lambda: hb.draw(ours, highlight=X[0]).svg, None
    yield "explain", lambda: hb.explain(ours, X[0]), None
    yield "export_html", lambda: hb.export_html(ours), None
    yield "export_rules", lambda: hb.export_rules(ours), None


def main(names: list[str] | None = None) -> None:
    print_header("Tree", "View", "hornbeam", "scikit-learn", "Ratio")
    for name in names or TREES:
        tree, X = TREES[name]()
        title = f"{name}: {len(tree.nodes_):,} nodes"
        for view, own_job, their_job in jobs(tree, X):
            # Rules need no kernel, and half a million of them take seconds.
            own, _ = (best_time if view == "export_rules" else warm_time)(own_job, budget=0.4)
            if their_job is None:
                print_row([title, view, seconds(own), "", ""])
            else:
                other, _ = best_time(their_job, budget=0.4)
                print_row([title, view, seconds(own), seconds(other), f"{other / own:.1f}x"])


if __name__ == "__main__":
    main(sys.argv[1:])
