"""A column of many categories helps as far as it tells something, and does no harm if not."""

import sqlite3
import tracemalloc
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from onnxruntime import InferenceSession
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import TargetEncoder
from support.problems import CLASS_CRITERIA, CRITERIA, NUMBER_CRITERIA, splits_of, tree_for

import hornbeam as hb
from hornbeam._cart.orders import moments
from hornbeam._cart.orders.deviations import FADING, new_deviations
from hornbeam._cart.search import category_totals
from hornbeam._jit import forced_mode
from hornbeam._model.model import model_of

MODELS = [
    hb.DecisionTreeRegressor(max_depth=6),
    hb.DecisionTreeRegressor(max_depth=6, criterion="absolute_error"),
    hb.DecisionTreeRegressor(max_depth=6, criterion="poisson"),
    hb.DecisionTreeRegressorCV(),
    hb.RandomForestRegressor(20, random_state=0),
    hb.ExtraTreesRegressor(20, random_state=0),
    hb.DecisionTreeClassifier(max_depth=6),
    hb.DecisionTreeClassifier(max_depth=6, criterion="entropy"),
    hb.RandomForestClassifier(20, random_state=0),
]


def table(seed, n_rows, n_categories, effect):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((n_rows, 3)), columns=list("abc"))
    codes = rng.integers(n_categories, size=n_rows)
    y = 8 + X @ [3, 2, 1] + effect * rng.normal(size=n_categories)[codes]
    X["shop"] = [f"s{code:04}" for code in codes]
    return X, (y + 0.3 * rng.normal(size=n_rows)).to_numpy()


def target_for(model, y, n_classes=2):
    edges = np.quantile(y, np.arange(1, n_classes) / n_classes)
    return np.digitize(y, edges) if hasattr(model, "predict_proba") else y


def held_out(model, X, y, n_train):
    return clone(model).fit(X[:n_train], y[:n_train]).score(X[n_train:], y[n_train:])


def target_encoded(X, y, n_train):
    encoder = TargetEncoder(target_type="continuous", cv=KFold(5, shuffle=True, random_state=0))
    parts = encoder.fit_transform(X[["shop"]][:n_train], y[:n_train])
    return X.assign(shop=np.append(parts, encoder.transform(X[["shop"]][n_train:])))


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_useless_column_does_no_harm(model):
    losses = []
    for seed in range(4):
        X, y = table(seed, 2000, 150, effect=0)
        y = target_for(model, y)
        losses.append(held_out(model, X[list("abc")], y, 600) - held_out(model, X, y, 600))
    assert np.mean(losses) < 0.02


@pytest.mark.parametrize(("rows_each", "allowed"), [(4, 0.06), (10, 0.02)])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_real_effect_is_found_as_by_target_encoding(model, rows_each, allowed):
    losses, n_train = [], 150 * rows_each
    for seed in range(4):
        X, y = table(seed, n_train + 1500, 150, effect=1)
        y = target_for(model, y)
        encoded = held_out(model, target_encoded(X, y, n_train), y, n_train)
        losses.append(encoded - held_out(model, X, y, n_train))
    assert np.mean(losses) < allowed


@pytest.mark.parametrize("model", MODELS[:5], ids=repr)
def test_names_that_seldom_repeat_do_not_displace_the_measurements(model):
    """As with cars: rows of one name are alike, but most new rows have a new name."""
    X, y = table(0, 1200, 1, effect=0)
    X["shop"] = [f"s{code}" for code in np.random.default_rng(0).permutation(1200)]
    X, y = pd.concat([X[:60], X], ignore_index=True), np.append(y[:60] + 0.05, y)
    assert held_out(model, X, y, 400) > held_out(model, X[list("abc")], y, 400) - 0.02


@pytest.mark.parametrize("model", [MODELS[at] for at in (0, 3, 4)], ids=repr)
def test_one_huge_category_does_not_vouch_for_the_rest(model):
    losses = []
    for seed in range(3):
        X, y = table(seed, 4000, 400, effect=0)
        is_unknown = np.random.default_rng(seed + 9).random(4000) < 0.35
        X, y = X.assign(shop=X["shop"].mask(is_unknown, "unknown")), y + 2 * is_unknown
        losses.append(
            held_out(model, X.assign(shop=is_unknown), y, 2000) - held_out(model, X, y, 2000)
        )
    assert np.mean(losses) < 0.025


@pytest.mark.parametrize("effect", [1, 1.7])
def test_two_rows_a_category_do_not_leave_a_cv_tree_with_nothing(effect):
    X, y = table(0, 4000, 1000, effect)
    tree = hb.DecisionTreeClassifierCV()
    y = target_for(tree, y)
    assert held_out(tree, X, y, 2000) > held_out(tree, X[list("abc")], y, 2000) - 0.02


def cards(n_rows=3000):
    """A blank means a guest, and every member has an id of their own."""
    rng = np.random.default_rng(0)
    is_guest, x = rng.random(n_rows) < 0.3, rng.normal(size=n_rows)
    ids = np.where(is_guest, None, [f"C{number}" for number in rng.permutation(n_rows)])
    return pd.DataFrame({"card": ids, "x": x}), 2 * is_guest + x + rng.normal(0, 0.5, n_rows)


@pytest.mark.parametrize("model", [MODELS[at] for at in (0, 1, 3, 4, 5, 8)], ids=repr)
def test_new_ids_are_not_taken_for_blanks(model):
    X, y = cards()
    y, flagged = target_for(model, y), X.assign(card=X["card"].isna())
    assert held_out(model, X, y, 2000) > held_out(model, flagged, y, 2000) - 0.02


def test_views_say_where_new_categories_part_from_blanks():
    X, y = cards()
    tree = hb.DecisionTreeRegressor(max_depth=1).fit(X[["card"]], y)
    assert {str(node.condition) for node in tree.nodes_[1:]} == {
        "card is missing (not new)",
        "card is not missing",
    }
    X["card"] = [None if pd.isna(card) else f"g{int(card[1:]) % 20}" for card in X["card"]]
    tree.fit(X[["card"]], y + 2 * X["card"].isin([f"g{at}" for at in range(8)]))
    assert "card not in {g0, g1, g2, g3, g4, g5, g6, g7}\n" in hb.export_text(tree)
    assert "or new" in hb.draw(tree)._repr_svg_()


def test_ids_are_accepted_and_ignored():
    X, y = table(0, 500, 1, effect=0)
    X["shop"] = [f"고객 {code}" for code in np.random.default_rng(0).permutation(500)]
    tree = hb.DecisionTreeRegressor().fit(X, y)
    assert tree.feature_importances_[3] == 0
    assert hb.DecisionTreeRegressor().fit(X[["shop"]], y).get_n_leaves() == 1


@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("criterion", CLASS_CRITERIA)
def test_a_rare_class_in_uneven_categories_is_no_evidence(criterion, class_weight):
    n_used, odds = 0, 1 / np.arange(1, 2001)
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y = rng.choice(2000, (5000, 1), p=odds / odds.sum()), rng.random(5000) < 0.02
        tree = tree_for(criterion, class_weight=class_weight, categorical_features=[0])
        n_used += tree.fit(X, y).get_n_leaves() > 1
    assert n_used <= 3


def rare_class(seed, n_classes=2):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.random(6000), "b": rng.random(6000)})
    X["shop"] = pd.Categorical(rng.integers(300, size=6000))
    is_rare = rng.random(6000) < np.where(X.a > 0.8, 0.11, 0.01)
    return X, np.where(is_rare, 0, rng.integers(1, n_classes, 6000))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize(
    "weighing",
    [{"costs": {0: 15}}, {"class_weight": "balanced"}, {"class_weight": {0: 5}}],
    ids=str,
)
def test_a_heavy_rare_class_does_not_make_noise_look_real(weighing, criterion, n_classes):
    tree = hb.DecisionTreeClassifier(max_leaf_nodes=8, criterion=criterion, **weighing)
    uses = [tree.fit(*rare_class(seed, n_classes)).feature_importances_[2] for seed in range(10)]
    assert np.count_nonzero(uses) <= 1


def test_a_heavy_rare_class_still_shows_an_effect_inside_a_node():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.random(9000), "shop": pd.Categorical(rng.integers(40, size=9000))})
    is_risky = (X.a > 0.7) & (rng.random(40) < 0.3)[X.shop.cat.codes]
    y = rng.random(9000) < np.where(is_risky, 0.3, 0.005)
    tree = hb.DecisionTreeClassifier(max_leaf_nodes=3, costs={True: 15}).fit(X, y)
    assert np.mean(tree.predict(X) == is_risky) > 0.98


def test_neighbouring_names_lend_each_other_strength():
    X, y = table(0, 2600, 300, effect=0)
    codes = X["shop"].str[1:].astype(int)
    y, model = y + 1.4 * np.sin(codes / 30), hb.RandomForestRegressor(20, random_state=0)
    on_codes = X.assign(shop=codes.where(codes.isin(codes[:600])))
    assert held_out(model, X, y, 600) > held_out(model, on_codes, y, 600) - 0.02


def test_an_effect_that_depends_on_another_column_is_found():
    X, y = table(0, 4000, 30, effect=0)
    sign = np.where(X["shop"].str[1:].astype(int) % 2, 1, -1)
    y = y + sign * np.where(X["a"] > 0.5, 1, -1)
    assert held_out(hb.DecisionTreeRegressor(max_depth=6), X, y, 3000) > 0.8


def test_each_category_can_have_a_class_of_its_own():
    X = np.arange(40).repeat(5)[:, np.newaxis]
    y = np.random.default_rng(0).permutation(40)[X[:, 0]]
    assert hb.DecisionTreeClassifier(categorical_features=[0]).fit(X, y).score(X, y) == 1


def test_out_of_bag_rows_do_not_leak_through_the_order():
    X, y = table(0, 3000, 300, effect=1)
    forest = hb.RandomForestRegressor(100, oob_score=True, random_state=0).fit(X[:900], y[:900])
    assert abs(forest.oob_score_ - forest.score(X[900:], y[900:])) < 0.04


def awkward_problem(criterion, seed):
    """Two such columns, with blanks, weights, and for an odd seed two outputs."""
    rng = np.random.default_rng(seed)
    X, y = table(seed, 900, 40, effect=1)
    agent = rng.integers(200, size=900)
    y = y + np.sin(agent / 20) + (agent % 3 == 0)
    X["agent"] = [f"a{code:03}" for code in agent]
    X.loc[rng.random(900) < 0.05, "shop"] = None
    tree = tree_for(criterion, splitter=["best", "random"][seed // 2 % 2], random_state=seed)
    y = np.column_stack([y, np.sqrt(y) + X["b"]])[:, : 1 + seed % 2].squeeze()
    return tree, X, target_for(tree, y, 4), rng.integers(0, 3, 900) * 0.7


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_split_names_exactly_the_categories_that_can_reach_it(criterion, seed):
    estimator, X, y, weights = awkward_problem(criterion, seed)
    model = model_of(estimator.fit(X, y, weights))
    tree, (start, code, branch) = model.trees[0], model.trees[0].groups
    assert estimator.decision_path(X[weights > 0]).sum(axis=0).tolist()[0] == tree.rows.tolist()
    assert {3, 4} <= set(tree.column)
    codes = {at: pd.factorize(X.iloc[:, at], sort=True)[0][weights > 0] for at in (3, 4)}
    pending = [(0, {at: sorted(set(own) - {-1}) for at, own in codes.items()})]
    while pending:
        node, arriving = pending.pop()
        column, own = tree.column[node], slice(start[node], start[node + 1])
        own = slice(own.start + np.count_nonzero(code[own] == -1), own.stop)
        assert code[own].tolist() == arriving.get(column, [])
        assert np.isnan(tree.threshold[node]) == (column not in (0, 1, 2))
        for side, child in enumerate(tree.children(node)):
            kept = {column: code[own][branch[own] == side].tolist()} if column in arriving else {}
            pending.append((child, arriving | kept))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_row_order_and_limits_change_no_split(criterion, seed):
    tree, X, y, weights = awkward_problem(criterion, seed)
    whole, order = clone(tree).fit(X, y, weights), np.random.default_rng(0).permutation(len(X))
    assert splits_of(tree.fit(X.iloc[order], y[order], weights[order])) == splits_of(whole)
    for limit in {"max_depth": 4}, {"max_leaf_nodes": 25}, {"ccp_alpha": 0.002}:
        grown = clone(tree).set_params(**limit).fit(X, y, weights)
        assert splits_of(hb.prune(whole, **limit)) == splits_of(grown)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("criterion", CRITERIA)
def test_rows_without_weight_might_as_well_be_absent(criterion, seed):
    tree, X, y, weights = awkward_problem(criterion, seed)
    X["region"] = np.where(weights > 0, "r" + X["shop"].str[-1], X["agent"])  # Few, or many.
    kept = weights > 0
    expected = clone(tree).fit(X[kept], y[kept], weights[kept]).apply(X)
    assert tree.fit(X, y, weights).apply(X).tolist() == expected.tolist()


def test_a_search_scores_what_a_fit_on_each_fold_would():
    X, y = table(0, 600, 200, effect=1)
    tree = hb.DecisionTreeRegressor(max_depth=5)
    search = hb.GridSearchCV(tree, {"max_depth": [3, 5]}, cv=3).fit(X, y)
    expected = cross_val_score(tree, X, y, cv=3).mean()
    assert search.cv_results_["mean_test_score"][1] == pytest.approx(expected)


def test_targets_of_rows_without_weight_are_never_seen():
    tree, X, y, weights = awkward_problem("absolute_error", 0)
    for criterion in NUMBER_CRITERIA:
        expected = splits_of(tree.set_params(criterion=criterion).fit(X, y, weights))
        assert splits_of(tree.fit(X, np.where(weights > 0, y, 1e6), weights)) == expected


def test_interpreting_changes_no_split():
    tree, X, y, weights = awkward_problem("gini", 0)
    found = []
    for mode in "compiled", "interpreted":
        with forced_mode(mode):
            found.append(splits_of(tree.set_params(max_depth=4).fit(X, y, weights)))
    assert found[0] == found[1]


def test_threads_change_no_split():
    X, y = table(0, 60_000, 500, effect=1)
    tree = hb.DecisionTreeRegressor(max_depth=8, n_jobs=1)
    assert splits_of(tree.fit(X, y)) == splits_of(tree.set_params(n_jobs=2).fit(X, y))


def test_the_first_trees_are_the_smaller_forest():
    X, y = table(0, 600, 60, effect=1)
    small, large = (hb.RandomForestRegressor(n, random_state=0).fit(X, y) for n in (3, 40))
    assert all(splits_of(small, at) == splits_of(large, at) for at in range(3))


@pytest.mark.parametrize(
    "model", [MODELS[0], hb.RandomForestRegressor(3, max_depth=5, random_state=0)], ids=repr
)
def test_exports_and_the_file_give_the_same_answers(model, tmp_path):
    X, y = table(0, 1500, 300, effect=1)
    X.loc[y > 11.5, "shop"] = None
    model = clone(model).fit(X[:900], y[:900])
    assert any(-1 in tree.groups.code for tree in model_of(model).trees)
    expected = model.predict(X)
    hb.save(model, tmp_path / "model.hornbeam")
    loaded = hb.load(tmp_path / "model.hornbeam")
    np.testing.assert_equal(
        [loaded.predict(X[at : at + 1])[0] for at in range(900, 1100)], expected[900:1100]
    )
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("sales", database, index=False)
        found = pd.read_sql(hb.export_sql(model, "sales", dialect="sqlite"), database)
    np.testing.assert_allclose(found["prediction"], expected, 1e-12)
    module = {}
    exec(hb.export_python(model), module)
    np.testing.assert_allclose([*map(module["predict"], X.to_dict("records"))], expected, 1e-12)
    inputs = {name: X[name].fillna("").to_numpy() for name in X}
    session = InferenceSession(hb.export_onnx(model).SerializeToString())
    np.testing.assert_allclose(session.run(None, inputs)[0].ravel(), expected, 1e-12)


def many_classes(n_rows, n_categories, n_classes):
    rng = np.random.default_rng(0)
    codes = rng.integers(n_categories, size=n_rows)
    y = np.where(rng.random(n_rows) < 0.7, codes % n_classes, rng.integers(n_classes, size=n_rows))
    return pd.DataFrame({"shop": pd.Categorical(codes), "size": rng.normal(size=n_rows)}), y


@pytest.mark.parametrize(
    "model",
    [
        hb.DecisionTreeClassifier(max_depth=3),
        hb.DecisionTreeClassifier(max_depth=3, criterion="entropy"),
        hb.ExtraTreesClassifier(2, max_depth=3, max_features=None),
    ],
    ids=["gini", "entropy", "extra trees"],
)
def test_memory_follows_the_rows_and_not_categories_times_classes(model):
    model.set_params(n_jobs=1).fit(*many_classes(500, 50, 5))
    X, y = many_classes(40_000, 8_000, 1_000)
    tracemalloc.start()
    try:
        model.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert model.feature_importances_[0] > 0.5
    assert peak < 8_000 * 1_000 * 3  # One table of sums would take 8 bytes for each pair.


@pytest.mark.parametrize(("n_outputs", "is_weighted"), [(1, False), (2, True)])
def test_a_category_may_keep_sums_for_all_classes_or_for_its_own(
    n_outputs, is_weighted, monkeypatch
):
    X, y = many_classes(200, 25, 80)
    y = np.column_stack([y, y // 2][:n_outputs]).squeeze()
    weights = np.random.default_rng(1).integers(1, 4, len(y)) / 3 if is_weighted else None
    tree = hb.DecisionTreeClassifier(max_depth=2, random_state=0)
    found = []
    for most in 4, 1000:
        monkeypatch.setattr(category_totals, "_SUMS_PER_TARGET", most)
        monkeypatch.setattr(moments, "_PAIRS_PER_TARGET", most)
        with forced_mode("interpreted"):
            found.append(splits_of(tree.fit(X, y, weights)))
    assert tree.nodes_[0].column == 0
    assert found[0] == found[1]


@forced_mode("interpreted")
def test_deviations_behave_as_the_whole_matrix():
    rng = np.random.default_rng(0)
    amounts = rng.integers(1, 9, (300, 7)) * (rng.random((300, 7)) < [1, 0.5, *[0.005] * 5])
    weights, pairs = amounts.sum(axis=1), np.flatnonzero(amounts)
    sums = np.repeat(amounts.ravel()[pairs, np.newaxis] * int(moments.UNIT), 2, axis=1)
    deviations = new_deviations(*amounts.shape)
    deviations.take(moments.CategorySums(np.empty(0), pairs, sums))
    deviations.list_entries(len(amounts))
    deviations.means[:] = means = amounts.sum(axis=0) / weights.sum()
    deviations.squared_means = means @ means
    deviations.clear_recent()
    recent = np.zeros(7)
    for code, row in enumerate(amounts - np.outer(weights, means)):
        assert deviations.squares(code, weights[code], 0.0)[0] == pytest.approx(row @ row)
        assert deviations.follow(code, weights[code], 0.5) == pytest.approx(row @ recent / 2)
        recent = FADING * recent + row / 2
