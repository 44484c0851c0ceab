"""The report ranks columns on rows that were not learned from, and shows how they act."""

import re
from html import unescape

import numpy as np
import pytest
from support.mixed_tables import mixed_table

import hornbeam as hb
from hornbeam._views.given_rows import GivenRows
from hornbeam._views.importances import importances_on

X, AMOUNT = mixed_table(600)
NEW, NEW_AMOUNT = mixed_table(600, seed=1)


def section(page, name):
    found = re.search(rf'<section id="{name}">.*?</section>', page, re.DOTALL)
    return found and found[0]


def rows_in(html):
    rows = (re.findall("<td>.*?</td>", row) for row in re.findall("<tr>.*?</tr>", html))
    return [[unescape(re.sub("<.*?>", "", cell)) for cell in row] for row in rows if row]


@pytest.mark.parametrize(
    ("oob_score", "rows", "words"),
    [
        (False, {"X": NEW, "y": NEW_AMOUNT > 2}, "on the given rows"),
        (False, {"X": X, "y": AMOUNT > 2}, "that each tree did not draw"),
        (True, {}, "that each tree did not draw"),
    ],
)
def test_noise_shows_as_nothing(oob_score, rows, words):
    forest = hb.RandomForestClassifier(40, oob_score=oob_score, random_state=0).fit(X, AMOUNT > 2)
    assert forest.feature_importances_[-1] > 0.05
    columns = section(hb.export_html(forest, **rows), "columns")
    shares = {name: share for name, share, *_ in rows_in(columns)}
    assert words in columns
    assert next(iter(shares)) == "a"
    assert [name for name, share in shares.items() if share == "0%"] == ["noise"]


def test_training_rows_are_named_where_there_are_no_others():
    tree = hb.DecisionTreeRegressor().fit(X, AMOUNT)
    forest = hb.RandomForestRegressor(5).fit(X, AMOUNT)
    for page in (
        hb.export_html(tree, X=X, y=AMOUNT),
        hb.export_html(forest, X=X[::-1], y=AMOUNT[::-1]),
    ):
        assert "on the training rows" in section(page, "columns")


def test_a_column_that_only_moves_a_rare_class_matters():
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(12_000, 3))
    y = rng.random(12_000) < np.where(cells[:, 1] > 1.5, 0.3, 0.005)
    tree = hb.DecisionTreeClassifier(min_samples_leaf=200).fit(cells[:6000], y[:6000])
    assert not tree.predict(cells).any()
    assert importances_on(GivenRows(tree, cells[6000:-1], y[6000:-1])).shares.tolist() == [0, 1, 0]


def test_tiny_leaves_do_not_hide_a_weak_column():
    n_found = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        cells = rng.normal(size=(26_000, 5))
        y = rng.random(26_000) < np.where(cells[:, 0] > 0.3, 0.046, 0.02)
        tree = hb.DecisionTreeClassifier(max_leaf_nodes=5).fit(cells[:20_000], y[:20_000])
        n_found += importances_on(GivenRows(tree, cells[20_000:], y[20_000:])).shares[0] > 0.5
    assert n_found >= 9


def test_rows_count_by_their_weights_and_targets_of_any_size():
    first = np.arange(600) < 300
    table, new = X.assign(half=first), NEW.assign(half=first)
    y, new_y = (1e200 * np.where(first, each["a"], each["noise"]) for each in (X, NEW))
    forest = hb.RandomForestRegressor(20, random_state=0).fit(table, y)
    shares = importances_on(GivenRows(forest, new, new_y, first)).shares
    assert shares[0] > 0.3
    assert shares[4] < 0.01


def test_a_forest_shows_the_partial_dependence_of_the_columns_that_matter():
    table, new = (each.rename(columns={"a": "<b>a"}) for each in (X, NEW))
    forest = hb.RandomForestClassifier(30, random_state=0).fit(table, AMOUNT > 2)
    shown = section(hb.export_html(forest, X=new, y=NEW_AMOUNT > 2, positive=False), "dependence")
    names = list(map(unescape, re.findall("<figcaption>(.*?)</figcaption>", shown)))
    assert names[0] == "<b>a"
    assert sorted(names) == ["<b>a", "b", "city", "day"]
    shares = 1 - hb.partial_dependence(forest, new, "city").average[0]
    cities = zip(["Lima", "北京", "서울", "(blank)"], shares, strict=True)
    assert rows_in(shown) == [[city, f"{share:.0%}"] for city, share in cities]
    points = re.search('<polyline points="(.*?)"', shown)[1].split()
    heights = [float(point.split(",")[1]) for point in points]
    curve = hb.partial_dependence(forest, new, "<b>a", grid_resolution=len(points)).average[0]
    assert np.corrcoef(heights, curve)[0, 1] > 0.9999
    assert section(hb.export_html(forest), "dependence") is None
