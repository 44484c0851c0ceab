"""export_graphviz and plot_tree."""

import io
import shutil
import subprocess
import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import pydotplus
import pytest
import sklearn.tree
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.datasets import load_diabetes, load_iris
from support.views import AWKWARD, awkward_tree, mixed_table, noisy_tree, penguins, stump, svg_texts

import hornbeam as hb

pytestmark = pytest.mark.filterwarnings("ignore:::pydotplus")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_depth": 2, "filled": True, "leaves_parallel": True, "label": "root", "rounded": True},
        {"special_characters": True, "class_names": True, "node_ids": True, "rotate": True},
        {"proportion": True, "filled": True, "impurity": False, "label": "none"},
    ],
)
@pytest.mark.parametrize(
    ("load", "name"),
    [(load_iris, "DecisionTreeClassifier"), (load_diabetes, "DecisionTreeRegressor")],
)
def test_dot_is_scikit_learns(load, name, options):
    theirs = getattr(sklearn.tree, name)(max_depth=4, random_state=0).fit(*load(return_X_y=True))
    ours = hb.export_graphviz(hb.from_sklearn(theirs), precision=3, **options)
    assert ours == sklearn.tree.export_graphviz(theirs, **options)


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
@pytest.mark.parametrize("special", [False, True])
@pytest.mark.parametrize("through_pydotplus", [False, True])
def test_graphviz_shows_awkward_names_as_typed(special, through_pydotplus):
    dot = hb.export_graphviz(awkward_tree(), special_characters=special)
    if through_pydotplus:
        dot = pydotplus.graph_from_dot_data(dot).to_string()
    svg = subprocess.run(["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True)
    shown = "\n".join(svg_texts(svg.stdout, "node")) + "\n"
    for name in AWKWARD:
        assert f"{name} {'≤' if special else '<='} 0.5" in shown
        assert f"class = {name}\n" in shown


def test_dot_says_where_blanks_go():
    left, right = (hb.export_graphviz(stump([1, 2, 8, 9, np.nan], [0, 0, 1, 1, y])) for y in (0, 1))
    assert "x[0] <= 5.0 or missing" in left
    assert "x[0] <= 5.0 and not missing" in right
    assert '0 -> 2 [label=" is missing"]' in hb.export_graphviz(stump([3, np.nan], [0, 1]))


def test_dot_labels_each_branch_of_a_multiway_split():
    tree = hb.ID3Classifier().fit(
        pd.DataFrame({"sky": ["sun", "rain", "fog"]}), ["go", "stay", "go"]
    )
    edges = pydotplus.graph_from_dot_data(hb.export_graphviz(tree)).get_edges()
    assert [edge.get_label() for edge in edges] == ['" fog"', '" rain"', '" sun"']


def test_dot_goes_to_a_path_or_a_file(tmp_path):
    tree, file = awkward_tree(), io.StringIO()
    assert hb.export_graphviz(tree, tmp_path / "tree.dot") is None
    hb.export_graphviz(tree, file)
    assert (tmp_path / "tree.dot").read_text("utf-8") == file.getvalue() == hb.export_graphviz(tree)


def new_axes():
    return FigureCanvasAgg(Figure((12, 8))).figure.subplots()


def plotted(tree, **options):
    ax = new_axes()
    annotations = hb.plot_tree(tree, ax=ax, **options)
    ax.figure.canvas.draw()
    return annotations


def test_plot_has_the_texts_of_scikit_learns():
    theirs = sklearn.tree.DecisionTreeClassifier(max_depth=3).fit(*load_iris(return_X_y=True))
    expected = sklearn.tree.plot_tree(theirs, ax=new_axes(), max_depth=2)
    found = plotted(hb.from_sklearn(theirs), max_depth=2, precision=3)
    assert [text.get_text() for text in found] == [text.get_text() for text in expected]


@pytest.mark.parametrize("seed", range(3))
def test_plotted_boxes_do_not_overlap(seed):
    tree = noisy_tree(seed, mixed_table(seed), max_leaf_nodes=7)
    if seed == 0:
        tree = hb.C45Classifier().fit(*penguins())
    patches = filter(None, (text.get_bbox_patch() for text in plotted(tree, filled=True)))
    extents = [patch.get_window_extent() for patch in patches]
    assert len(extents) >= len(tree.nodes_)
    assert not any(one.overlaps(other) for one, other in combinations(extents, 2))


def test_plot_shows_awkward_names_as_typed():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        shown = "".join(text.get_text() for text in plotted(awkward_tree()))
    assert all(f"{name} <= 0.5" in shown for name in AWKWARD)
    if any("No installed font" in str(warning.message) for warning in caught):
        pytest.skip("needs a CJK font")
    assert not caught
