import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from support.views import column, penguins

import hornbeam as hb


def section_cells(page, name):
    """The text of each row of a section's tables."""
    section = re.search(rf'<section id="{name}">.*?</section>', page, re.DOTALL)[0]
    return [
        [unescape(re.sub("<.*?>", "", cell)) for cell in re.findall("<t[dh][ >].*?</t[dh]>", row)]
        for row in re.findall("<tr>.*?</tr>", section)
    ]


def test_classification_scores():
    X, y = penguins()
    tree = hb.DecisionTreeClassifier(max_depth=1).fit(X, y)
    X, y = X[100:], y[100:]
    guessed = tree.predict(X)
    head, accuracy, balanced, _, _, *matrix = section_cells(hb.export_html(tree, X=X, y=y), "score")
    assert head[2] == "Baseline (commonest class)"
    assert accuracy[1:] == [f"{tree.score(X, y):.1%}", f"{(y == 'Gentoo').mean():.1%}"]
    assert balanced[1] == f"{metrics.balanced_accuracy_score(y, guessed):.1%}"
    counts = [list(map(int, row[1:])) for row in matrix]
    assert counts == metrics.confusion_matrix(y, guessed).tolist()


def test_a_class_that_training_never_saw_counts_as_a_mistake():
    tree = hb.DecisionTreeClassifier().fit(column([0, 1]), ["b", "c"])
    cells = section_cells(hb.export_html(tree, X=column([0, 1]), y=["a", "c"]), "score")
    assert cells[1][1] == "50.0%"
    assert cells[-1] == ["a", "1", "0", "0"]


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [(hb.DecisionTreeClassifier, {}), (hb.RandomForestClassifier, {"n_estimators": 5})],
)
def test_the_page_says_which_rows_were_scored(kind, sizes):
    X, other = np.random.default_rng(0).random((2, 200, 3))
    y = np.arange(200) % 2
    model = kind(random_state=0, **sizes).fit(X, y)
    assert "Score on the 200 training rows" in hb.export_html(model, X=X[::-1], y=y[::-1])
    page = hb.export_html(model, X=other, y=y)
    assert "Score on the 200 given rows" in page
    assert "If the model learned from any of these rows" in page


def test_weights_and_auc():
    X, y = penguins()
    y, weights = y == "Adelie", np.arange(len(y)) % 5
    tree = hb.DecisionTreeClassifier(max_depth=2).fit(X, y)
    page = hb.export_html(tree, X=X, y=y, sample_weight=weights)
    _, accuracy, _, auc, *_ = section_cells(page, "score")
    assert accuracy[1] == f"{tree.score(X, y, weights):.1%}"
    expected = metrics.roc_auc_score(y, tree.predict_proba(X)[:, 1], sample_weight=weights)
    assert auc == ["AUC", f"{expected:.3f}", "0.500"]


def test_a_large_matrix_comes_with_the_commonest_mistakes():
    labels = [f"c{at:02}" for at in range(12)]
    tree = hb.DecisionTreeClassifier().fit(column(range(12)), labels)
    page = hb.export_html(tree, X=column([1, 1, 1, 5, 7]), y=["c00"] * 3 + ["c09", "c07"])
    assert section_cells(page, "score")[4:7] == [
        ["Actual", "Predicted", "Rows"],
        ["c00", "c01", "3"],
        ["c09", "c05", "1"],
    ]


def test_regression_scores():
    X, _ = penguins()
    X = X.dropna()
    y = X.pop("body_mass_g")
    tree = hb.DecisionTreeRegressor(max_depth=2).fit(X, y)
    _, r2, squared, absolute = section_cells(hb.export_html(tree, X=X, y=y), "score")
    guessed = tree.predict(X)
    assert squared[1:] == [f"{metrics.root_mean_squared_error(y, guessed):.1f}", f"{np.std(y):.1f}"]
    assert absolute[1] == f"{metrics.mean_absolute_error(y, guessed):.1f}"
    assert r2[1] == f"{tree.score(X, y):.3f}"


def test_columns_have_their_importances_types_and_blanks():
    X, y = penguins()
    tree = hb.DecisionTreeClassifier().fit(X, y)
    rows = {row[0]: row[1:] for row in section_cells(hb.export_html(tree), "columns")[1:]}
    assert next(iter(rows)) == X.columns[tree.feature_importances_.argmax()]
    assert rows["flipper_length_mm"][0] == f"{tree.feature_importances_[3]:.0%}"
    assert rows["sex"][1:] == ["2 categories", "11"]


def test_the_page_holds_no_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"secret": rng.integers(10**8, 10**9, 200)})
    y = rng.integers(10**6, 10**7, 200)
    page = hb.export_html(hb.DecisionTreeRegressor(min_samples_leaf=10).fit(X, y), X=X, y=y)
    numbers = set(re.findall(r"\d+", re.sub(r"(?<=\d),(?=\d{3})", "", page)))
    assert numbers.isdisjoint(map(str, [*X["secret"], *y]))


def test_the_pruning_curve_is_shown_when_there_is_one():
    tuned = hb.DecisionTreeClassifierCV().fit(*penguins())
    assert f"chosen: {tuned.get_n_leaves()} leaves" in hb.export_html(tuned)
    assert "<h2>Pruning" not in hb.export_html(hb.DecisionTreeClassifier().fit(*penguins()))


def test_bad_data_is_refused_and_the_old_file_kept(tmp_path):
    X, y = penguins()
    tree, path = hb.DecisionTreeClassifier().fit(X, y), tmp_path / "report.html"
    assert hb.export_html(tree, path) is None
    with pytest.raises(ValueError, match="both X and y"):
        hb.export_html(tree, path, X=X)
    with pytest.raises(ValueError, match="labels such as 0"):
        hb.export_html(tree, path, X=X, y=np.zeros(len(X), int))
    assert path.read_text("utf-8") == hb.export_html(tree)


def test_targets_of_the_least_float_can_be_drawn():
    X = np.arange(40.0).reshape(-1, 1)
    y = (X[:, 0] > 20) * 5e-324
    tree = hb.DecisionTreeRegressor().fit(X, y)
    assert "20.5" in hb.draw(tree).svg
    assert "20.5" in hb.export_html(tree, X=X, y=y)
