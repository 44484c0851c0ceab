"""Each step of `edit`, beside a fresh fit, brute force or pandas."""

import pickle
from datetime import date

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.tree
from support import problems
from support.databases import SQLite

import hornbeam as hb
from hornbeam._edit.rounding import roundest


def book(n_rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(10.5, 0.5, n_rows),
            "age": rng.integers(18, 75, n_rows),
            "debt": np.where(rng.random(n_rows) < 0.1, np.nan, rng.random(n_rows)),
            "purpose": rng.choice(["car", "home", "study", "旅行", None], n_rows),
            "grade": pd.Categorical(rng.choice([*"ABCD"], n_rows), [*"ABCD"], ordered=True),
            "opened": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(900, size=n_rows), "D"),
            "branch": [f"b{code}" for code in rng.integers(200, size=n_rows)],
        }
    )
    risk = -2.5 + 2 * X.debt.fillna(1) - 1.5 * np.log(X.income / 36_000) + (X.purpose == "car")
    return X, pd.Series(np.where(rng.random(n_rows) < 1 / (1 + np.exp(-risk)), "bad", "good"))


X, Y = book()


@pytest.fixture(scope="module")
def draft():
    model = hb.DecisionTreeClassifier(max_depth=3, min_samples_leaf=20, costs={"bad": 3})
    return hb.edit(model.fit(X, Y), X, Y)


def rows_at(model, X, node):
    return model.decision_path(X)[:, [node]].toarray()[:, 0] > 0


def assert_recounted(model):
    path = model.decision_path(X).toarray()
    counts = path.T @ pd.get_dummies(Y).to_numpy(int)
    np.testing.assert_array_equal([node.counts for node in model.nodes_], counts)
    np.testing.assert_array_equal([node.rows for node in model.nodes_], counts.sum(axis=1))
    by_leaf = (Y == "bad").groupby(model.apply(X)).transform("mean")
    np.testing.assert_allclose(model.predict_proba(X)[:, 0], by_leaf)


@pytest.mark.parametrize("criterion", problems.CRITERIA)
@pytest.mark.parametrize("seed", range(6))
def test_regrowing_any_node_gives_the_fitted_tree(criterion, seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(400, 3)), problems.weights(rng, 400)
    y = problems.targets(rng, X, criterion, n_outputs=1 + (seed == 1), n_classes=3)
    weights = rng.uniform(1, 2, 400) * (1 if weights is None else weights)  # So no columns tie.
    limits = [
        {"max_depth": 3},
        {"max_leaf_nodes": 6},
        {"min_samples_leaf": 0.1},
        {"min_weight_fraction_leaf": 0.1},
        {"min_impurity_decrease": 0.004},
        {"ccp_alpha": 0.004},
    ][seed]
    model = problems.tree_for(criterion, **{"min_samples_leaf": 25} | limits).fit(X, y, weights)
    X = scipy.sparse.csr_array(X) if seed == 2 else X
    start = hb.edit(model, X, y, weights)
    for node in model.nodes_:
        if not node.is_leaf:
            regrown = start.prune(node).grow(node).model
            np.testing.assert_array_equal(regrown.apply(X), model.apply(X))
            np.testing.assert_allclose(regrown.tree_.value, model.tree_.value, atol=1e-12)


def test_candidates_are_each_columns_best_split():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 5)).astype(np.float32)
    y = X[:, 0] + X[:, 1] ** 2 + rng.normal(size=500)
    model = hb.DecisionTreeRegressor(max_depth=2).fit(X, y)
    found, rows = hb.edit(model, X, y).candidates(1).to_frame(), rows_at(model, X, 1)
    assert found.gain.is_monotonic_decreasing
    assert (found.column[0], len(found)) == (model.nodes_[1].column, 5)
    for row in found.itertuples():
        stump = sklearn.tree.DecisionTreeRegressor(max_depth=1)
        stump = stump.fit(X[rows][:, [row.column]], y[rows]).tree_
        assert row.threshold == pytest.approx(stump.threshold[0])
        assert [row.left_rows, row.right_rows] == stump.n_node_samples[1:].tolist()
        assert row.gain == pytest.approx(stump.impurity * stump.n_node_samples @ [1, -1, -1] / 500)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "absolute_error"])
def test_the_first_candidate_is_the_fitted_split_with_many_categories(criterion):
    X, y = problems.many_categories(np.random.default_rng(0), criterion)
    options = {"max_depth": 4, "min_samples_leaf": 15, "categorical_features": [1, 2, 3]}
    model = problems.tree_for(criterion, **options).fit(X, y)
    start = hb.edit(model, X, y)
    for node in model.nodes_:
        if not node.is_leaf:
            assert start.candidates(node).to_frame().column[0] == node.column
    np.testing.assert_array_equal(start.grow(0).model.apply(X), model.apply(X))


def test_a_useless_column_of_many_categories_is_no_candidate(draft):
    found = draft.candidates(0)
    assert "branch" not in found.to_frame().column.tolist()
    assert "CART finds no split here in 1 column." in str(found)
    with pytest.raises(ValueError, match="Column 'branch' has no split at node 0"):
        draft.split(0, "branch")


@pytest.mark.parametrize(
    ("column", "at", "goes_left"),
    [
        ("income", 30_000, X.income <= 30_000),
        ("age", "40", X.age <= 40),
        ("debt", 0.5, X.debt <= 0.5),
        ("debt", np.inf, X.debt.notna()),
        ("purpose", {"car", "旅行"}, X.purpose.isin(["car", "旅行"])),
        ("purpose", "car", X.purpose == "car"),
        ("purpose", ["home", None], X.purpose.isna() | (X.purpose == "home")),
        ("purpose", [None], X.purpose.isna()),
        ("grade", "B", X.grade <= "B"),
        ("opened", date(2021, 3, 1), X.opened <= "2021-03-01"),
        ("opened", "2021-03-01", X.opened <= "2021-03-01"),
        ("branch", ["b1", "b2", "b3"], X.branch.isin(["b1", "b2", "b3"])),
    ],
)
def test_a_forced_split(draft, column, at, goes_left):
    before = draft.model
    after = draft.split(1, column, at).model
    rows = rows_at(before, X, 1)
    np.testing.assert_array_equal(after.apply(X)[rows], np.where(goes_left[rows], 2, 3))
    np.testing.assert_array_equal(after.predict_proba(X)[~rows], before.predict_proba(X)[~rows])
    assert_recounted(after)
    loaded = pickle.loads(pickle.dumps(after))
    assert SQLite().results(loaded, X)["prediction"] == after.predict(X).tolist()


def test_blanks_take_the_better_side_or_else_the_heavier():
    X, y = np.array([[1, 2, 3, 4, 5, np.nan]]).T, np.array([0, 0, 1, 1, 1, 0])
    model = hb.DecisionTreeClassifier().fit(X, y)
    assert hb.edit(model, X, y).split(0, 0, 2).model.apply([[np.nan]]) == 1
    whole = hb.edit(model, X[:5], y[:5])
    assert [whole.split(0, 0, at).model.apply([[np.nan]])[0] for at in (2, 3)] == [2, 1]


def test_growing_without_columns_is_a_fit_on_the_others(draft):
    rows, others = rows_at(draft.model, X, 1), ["age", "purpose", "grade", "opened"]
    after = draft.grow(1, exclude=["debt", 0, "branch"], max_leaf_nodes=5).model
    alone = hb.DecisionTreeClassifier(max_leaf_nodes=5, min_samples_leaf=20, costs={"bad": 3})
    alone.fit(X.loc[rows, others], Y[rows])
    np.testing.assert_array_equal(after.apply(X)[rows], 1 + alone.apply(X.loc[rows, others]))
    np.testing.assert_array_equal(after.predict(X)[rows], alone.predict(X.loc[rows, others]))
    assert_recounted(after)


def test_an_overruled_leaf_keeps_its_shares_and_its_answer(draft, tmp_path):
    leaf = [node for node in draft.model.nodes_ if node.is_leaf][-1]
    other, rows = "good" if leaf.prediction == "bad" else "bad", rows_at(draft.model, X, leaf.id)
    decided = draft.decide(leaf, other)
    expected = np.where(rows, other, draft.model.predict(X))
    np.testing.assert_array_equal(decided.model.predict(X), expected)
    np.testing.assert_array_equal(decided.model.predict_proba(X), draft.model.predict_proba(X))
    np.testing.assert_array_equal(
        decided.decide(leaf, None).model.predict(X), draft.model.predict(X)
    )
    assert "overruled" in str(decided)

    hb.save(decided.prune(1).round_thresholds().model, tmp_path / "policy.hb")
    later = hb.edit(hb.load(tmp_path / "policy.hb"), X, Y).grow(1).model
    for model in (later, hb.prune(later, nodes=[1])):
        assert set(model.predict(X)[rows]) == {other}
        assert [node.id for node in model.nodes_ if node.is_overruled] == [len(model.nodes_) - 1]
    assert not any(node.is_overruled for node in decided.prune(leaf.parent).model.nodes_)


@pytest.mark.parametrize(
    ("threshold", "low", "high", "expected"),
    [
        (30_123.45, 29_990, 30_200, 30_000),
        (30.5, 30, 31, 30),
        (0.2873, 0.2801, 0.2899, 0.285),
        (0.2873, 0.26, 0.31, 0.3),
        (-47.2, -52, -41, -50),
        (0.4, -1, 2, 0),
        (97.0, 96, 140, 100),
        (3e-200, 2.5e-200, 3.5e-200, 3e-200),
        (1.7e308, 1.65e308, np.inf, 1.7e308),
        (0.1 + 0.2, 0.1 + 0.2, np.nextafter(0.1 + 0.2, 1), 0.1 + 0.2),
    ],
)
def test_the_roundest_number(threshold, low, high, expected):
    assert roundest(threshold, low, high) == expected


@pytest.mark.parametrize("tolerance", [0, 0.02, 0.3, 1])
def test_rounding_moves_few_rows_and_empties_no_leaf(tolerance):
    before = hb.DecisionTreeClassifier(max_depth=7).fit(X, Y)
    after = hb.edit(before, X, Y).round_thresholds(tolerance).model
    assert_recounted(after)
    path, digits = after.decision_path(X).toarray() > 0, []
    for node, rows in zip(after.nodes_, path.T, strict=True):
        if node.column_name in ("income", "age", "debt"):
            cuts = before.tree_.threshold[node.id], after.tree_.threshold[node.id]
            cells = X[node.column_name][rows]
            assert ((cells <= cuts[0]) != (cells <= cuts[1])).sum() <= tolerance * node.rows
            digits.append([len(repr(float(cut)).strip("0.").replace(".", "")) for cut in cuts])
    assert np.mean(digits, axis=0)[1] < 3 < np.mean(digits, axis=0)[0]
    if not tolerance:
        np.testing.assert_array_equal(after.apply(X), before.apply(X))


def test_nothing_that_came_before_is_changed():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = (X[:, 0] > 0.3).astype(np.int32)
    model = hb.DecisionTreeClassifierCV().fit(X, y)
    start, text = hb.edit(model, X, y), hb.export_text(model)
    expected = str(start.split(0, 1, 0.0))
    X[:], y[:] = 0, 0
    assert str(start.split(0, 1, 0.0)) == expected
    assert hb.export_text(start.model) == hb.export_text(model) == text
    assert type(start.model) is hb.DecisionTreeClassifier
    assert not hasattr(start.model, "cv_results_")


def test_other_rows_may_lack_a_class_or_bring_new_categories(draft):
    new = X.assign(purpose=X.purpose.replace("home", "boat"), branch="b999")
    model = draft.prune(0).split(0, "debt").model
    regrown = hb.edit(model, new, Y).grow(0).model
    np.testing.assert_array_equal(
        [node.rows for node in regrown.nodes_], np.ravel(regrown.decision_path(new).sum(axis=0))
    )
    assert hb.edit(model, X[Y == "good"], Y[Y == "good"]).model.nodes_[0].value.tolist() == [0, 1]


def test_an_optimal_tree_becomes_a_plain_one():
    model = hb.OptimalTreeClassifier(max_leaf_nodes=4, costs={"bad": 3}).fit(X, Y)
    start = hb.edit(model, X, Y)
    np.testing.assert_array_equal(start.model.predict(X), model.predict(X))
    regrown = start.grow(0).model
    greedy = hb.DecisionTreeClassifier(max_leaf_nodes=4, costs={"bad": 3}).fit(X, Y)
    assert hb.export_text(regrown) == hb.export_text(greedy)
    assert not hasattr(regrown, "is_optimal_")


def test_counts_must_not_be_negative():
    model = hb.DecisionTreeRegressor(criterion="poisson").fit([[0], [1]], [1, 2])
    with pytest.raises(ValueError, match="negative"):
        hb.edit(model, [[0], [1]], [-1, 2])


def test_a_draft_prints_and_shows(draft):
    lines = str(draft.prune(0).split(0, "purpose", "car")).splitlines()
    cars = Y[X.purpose == "car"]
    assert lines[0].startswith("0  all rows: ")
    assert lines[1].startswith("1  |  purpose = car: ")
    assert f"({(cars == 'bad').sum()} of {len(cars)})" in lines[1]
    assert draft._repr_svg_() == hb.draw(draft.model).svg
    large = draft.grow(0, max_depth=None, min_samples_leaf=1)
    assert (
        len(repr(large).splitlines()) < 55 < len(large.model.nodes_) <= str(large).count("\n") + 1
    )
    assert "<table>" in draft.candidates(0)._repr_html_()
    assert draft.candidates(0).to_frame("pyarrow").num_rows == 6


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda d: d.candidates(99), "from 0 to 14, not 99"),
        (lambda d: d.prune(-1), "not -1"),
        (lambda d: d.split(0, "Income"), "no column 'Income'. Did you mean 'income'"),
        (lambda d: d.split(0, 7), "no column 7"),
        (lambda d: d.split(0, "age", 100), "'age' at 100 sends all rows of node 0 to one side"),
        (lambda d: d.split(0, "age", "old"), "'age' cannot be split at 'old'"),
        (lambda d: d.split(0, "age", {1, 2}), "'age' has an order"),
        (lambda d: d.split(0, "age", np.nan), "'age' has an order"),
        (lambda d: d.split(0, "purpose", {"cars"}), "no category 'cars'. Did you mean 'car'"),
        (lambda d: d.split(0, "purpose", []), "to one side"),
        (lambda d: d.split(0, "grade", "E"), "no category 'E'"),
        (lambda d: d.grow(0, exclude="dept"), "no column 'dept'"),
        (lambda d: d.grow(0, exclude=X.columns), "every column"),
        (lambda d: d.grow(0, depth=2), "no limit 'depth'"),
        (lambda d: d.grow(0, max_depth=0), "'max_depth' parameter"),
        (lambda d: d.grow(3), "max_depth=3 leaves no room to split node 3"),
        (lambda d: d.decide(0, "bad"), "Node 0 is a split"),
        (lambda d: d.decide(3, "Bad"), "decide names 'Bad', which is not a class"),
        (lambda d: d.round_thresholds(5), "tolerance must be a share"),
        (lambda d: hb.edit(d.model, X, None), "edit needs y"),
        (lambda d: hb.edit(d.model, X, Y[:5]), "one value for each row"),
        (lambda d: hb.edit(d.model, X, Y.str.upper()), "y names 'BAD'"),
        (lambda d: hb.edit(d.model, X, Y.where(Y == "bad")), "position"),
        (lambda d: hb.edit(d.model, X.drop(columns="age"), Y), "age"),
        (lambda d: hb.edit(d.model, X[:3], Y[:3]), r"No row reaches node \d+"),
        (lambda _: hb.edit(hb.DecisionTreeClassifier(), X, Y), "not fitted"),
        (lambda _: hb.edit(hb.C45Classifier().fit(X, Y), X, Y), "not this C45Classifier"),
        (lambda _: hb.edit(hb.RandomForestClassifier(2).fit(X, Y), X, Y), "one of its estimators_"),
        (
            lambda _: hb.edit(hb.DecisionTreeClassifier(monotonic_cst={"age": 1}).fit(X, Y), X, Y),
            "monotonic_cst",
        ),
        (
            lambda _: hb.edit(hb.DecisionTreeRegressor().fit([[0]], [1]), [[0]], [1]).decide(0, 2),
            "this model predicts numbers",
        ),
    ],
)
def test_mistakes_are_named(draft, step, message):
    with pytest.raises((ValueError, TypeError), match=message):
        step(draft)


def test_an_outline_says_when_it_cuts_a_list_short():
    X = pd.DataFrame({"town": [f"t{at % 40}" for at in range(800)]})
    y = np.arange(800) % 2
    draft = hb.edit(hb.DecisionTreeClassifier().fit(X, y), X, y)
    assert "+8}" in str(draft)
    assert "is cut short" in str(draft)
    assert "is cut short" not in str(draft.prune(0))
