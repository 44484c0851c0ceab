"""Text, DOT, pictures, rules and reports, beside scikit-learn's where it has them.

python -m benchmarks.views
"""

import copy
import io
from collections.abc import Callable
from functools import partial
from typing import Any

import sklearn.tree
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import hornbeam as hb
from benchmarks.models import Pair, against, fitted_pair
from benchmarks.timing import best_time, print_header, print_row, seconds, warm_time

BUDGET = 0.1
MODELS = [
    ("array", 150),
    ("categories", 150),
    ("blanks", 100_000),
    ("categories", 100_000),
    ("26 classes", 100_000),
    ("array", 1_000_000),
]


def plot(library: Any, tree: Any) -> Any:
    figure = FigureCanvasAgg(Figure((16, 8))).figure
    library.plot_tree(tree, max_depth=4, filled=True, ax=figure.subplots())
    return figure


def arrays(tree_: Any) -> Any:
    return tree_.children_left, tree_.children_right, tree_.feature, tree_.threshold, tree_.value


SHARED: dict[str, Callable[[Any, Any], Any]] = {
    "export_text": lambda library, tree: library.export_text(tree),
    "export_graphviz, depth 12": lambda library, tree: library.export_graphviz(
        tree, filled=True, max_depth=12
    ),
    "plot_tree, depth 4": plot,
    "the same, saved as PNG": lambda library, tree: plot(library, tree).savefig(io.BytesIO()),
}
OWN: dict[str, Callable[[Any, Any], Any]] = {
    "five arrays of tree_, first use": lambda tree, X: arrays(copy.deepcopy(tree).tree_),
    "100 of nodes_": lambda tree, X: [(n.condition, n.prediction) for n in tree.nodes_[:100]],
    "node_rows": lambda tree, X: hb.node_rows(tree, X, 2),
    "explain": lambda tree, X: hb.explain(tree, X[:1]),
    "draw": lambda tree, X: hb.draw(tree).svg,
    "draw, highlight": lambda tree, X: hb.draw(tree, highlight=X[:1]).svg,
    "export_rules": lambda tree, X: list(hb.export_rules(tree)),
    "export_html": lambda tree, X: hb.export_html(tree),
}


def column_for(pair: Pair) -> list[str]:
    cells = [f"{len(pair.ours.nodes_):,}"]
    for view in SHARED.values():
        ours, theirs = partial(view, hb, pair.ours), partial(view, sklearn.tree, pair.theirs)
        cells.append(against(best_time(ours, BUDGET, 2)[0], best_time(theirs, BUDGET, 2)[0]))
    for view in OWN.values():
        cells.append(seconds(warm_time(partial(view, pair.ours, pair.X), BUDGET)[0]))
    return cells


def main() -> None:
    columns = {pair.title: column_for(pair) for pair in (fitted_pair(*each) for each in MODELS)}
    print_header("View (speed against scikit-learn)", *columns)
    for row in zip(["nodes", *SHARED, *OWN], *columns.values(), strict=True):
        print_row(row)


if __name__ == "__main__":
    main()
