"""segments, checked against pandas, SciPy and scikit-learn's metrics."""

from xml.etree.ElementTree import fromstring

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn.metrics import roc_auc_score
from support.views import column, stump

import hornbeam as hb

COLUMNS = "node rule rows share events rate low high lift cumulative_events train_share train_rate"


def book(seed, n_rows=1500, blanks=0.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"debt": rng.integers(6, size=n_rows), "job": rng.choice([*"abcd"], n_rows)})
    risk = 0.03 + 0.5 * (X.debt > 3) + 0.4 * (X.job == "a")
    y = pd.Series(np.where(rng.random(n_rows) < risk, "bad", "good"), name="loan")
    return X.mask(rng.random(X.shape) < blanks), y


def by_node(result):
    return result.to_frame().set_index("node")


def assert_close(found, expected):
    assert found.tolist() == pytest.approx(pd.Series(expected)[found.index].tolist())


@pytest.mark.parametrize(
    "tree",
    [
        hb.DecisionTreeClassifier(max_leaf_nodes=7),
        hb.DecisionTreeClassifier(max_leaf_nodes=7, class_weight={"bad": 5}),
        hb.DecisionTreeClassifierCV(),
        hb.ID3Classifier(),
        hb.C45Classifier(),
    ],
    ids=repr,
)
def test_every_figure_of_a_classifier(tree):
    (X_old, y_old), (X, y) = book(0), book(1, 900)
    result = hb.segments(tree.fit(X_old, y_old), X, y, level=0.9)
    assert list(result.to_frame()) == COLUMNS.split()
    assert result.positive == "bad"
    frame, is_bad = by_node(result), y == "bad"
    new, old = is_bad.groupby(tree.apply(X)), (y_old == "bad").groupby(tree.apply(X_old))
    assert len(frame) == tree.get_n_leaves() > 2
    assert frame.train_rate.is_monotonic_decreasing
    assert dict(frame.rule) == {rule.node: rule.text for rule in hb.export_rules(tree)}
    intervals = new.apply(
        lambda rows: stats.binomtest(int(rows.sum()), len(rows)).proportion_ci(0.9, "wilson")
    )
    expected = {
        "rows": new.size(),
        "share": new.size() / len(X),
        "events": new.sum(),
        "rate": new.mean(),
        "low": intervals.map(min),
        "high": intervals.map(max),
        "lift": new.mean() / is_bad.mean(),
        "cumulative_events": new.sum()[frame.index].cumsum() / is_bad.sum(),
        "train_share": old.size() / len(X_old),
        "train_rate": old.mean(),
    }
    for name, figures in expected.items():
        assert_close(frame[name], figures)
    scores = tree.predict_proba(X)[:, 0]
    assert result.auc == pytest.approx(roc_auc_score(is_bad, scores))
    assert result.ks == pytest.approx(stats.ks_2samp(scores[is_bad], scores[~is_bad]).statistic)
    pair = expected["share"], expected["train_share"]
    assert result.psi == pytest.approx(stats.entropy(*pair) + stats.entropy(*pair[::-1]))


@pytest.mark.parametrize("class_weight", [None, {"bad": 5}])
def test_weights_act_as_repeats_but_do_not_narrow_an_interval(class_weight):
    X, y = book(0)
    weights = np.random.default_rng(0).integers(4, size=len(X))
    tree = hb.DecisionTreeClassifier(max_depth=2, class_weight=class_weight).fit(X, y, weights)
    result = hb.segments(tree, X, y, sample_weight=weights * 1e-200)
    again = X.index.repeat(weights)
    frame, repeated = by_node(result), hb.segments(tree, X.loc[again], y[again])
    for name in "share", "rate", "lift":
        assert_close(frame[name], by_node(repeated)[name])
    assert (result.auc, result.ks, result.psi) == pytest.approx((repeated.auc, repeated.ks, 0))
    assert_close(frame.train_rate, frame.rate)
    own = pd.Series(weights).groupby(tree.apply(X))
    assert_close(frame.rows, own.apply(np.count_nonzero))
    # At each end of Wilson's interval, the score test is at its critical value.
    sizes = own.apply(lambda w: w.sum() ** 2 / (w**2).sum())
    for end, tail in (frame.low, 0.975), (frame.high, 0.025):
        z = (frame.rate - end) / np.sqrt(end * (1 - end) / sizes)
        assert z.tolist() == pytest.approx([stats.norm.ppf(tail)] * len(frame))


@pytest.mark.parametrize("scale", [1, 1e160])
def test_every_figure_of_a_regressor(scale):
    (X_old, _), (X, _) = book(0), book(1, 300)
    y_old, y = (rows.debt + np.random.default_rng(0).random(len(rows)) for rows in (X_old, X))
    tree = hb.DecisionTreeRegressor(max_depth=2).fit(X_old, y_old * scale)
    result = hb.segments(tree, X, y * scale)
    frame, new = by_node(result), y.groupby(tree.apply(X))
    assert " ".join(frame) == "rule rows share mean low high lift train_share train_mean"
    intervals = new.apply(lambda rows: stats.ttest_1samp(rows, 0).confidence_interval())
    assert_close(frame["mean"] / scale, new.mean())
    assert_close(frame.low / scale, intervals.map(min))
    assert_close(frame.high / scale, intervals.map(max))
    assert_close(frame.lift, new.mean() / y.mean())
    assert_close(frame.train_mean / scale, y_old.groupby(tree.apply(X_old)).mean())
    assert frame.train_mean.is_monotonic_decreasing
    assert (result.auc, result.ks) == (None, None)
    assert str(result).startswith("Mean of ")


def test_a_weighted_mean_has_the_interval_of_its_effective_rows():
    tree = hb.DecisionTreeRegressor().fit([[0]], [1])
    [leaf] = (
        hb.segments(tree, [[0]] * 3, [1, 2, 6], sample_weight=[1, 1, 2]).to_frame().itertuples()
    )
    size, variance = 16 / 6, np.cov([1, 2, 6], aweights=[1, 1, 2])
    expected = stats.t.interval(0.95, size - 1, 3.75, np.sqrt(variance / size))
    assert (leaf.mean, leaf.low, leaf.high) == pytest.approx((3.75, *expected))


def test_a_median_or_a_constrained_value_is_not_called_a_mean():
    X, y = column([0, 0, 0, 1, 1]), [1, 2, 9, 20, 20]
    frame = by_node(
        hb.segments(hb.DecisionTreeRegressor(criterion="absolute_error").fit(X, y), X, y)
    )
    assert frame.train_mean.isna().all()
    assert frame.train_median.tolist() == [20, 2]
    X = np.random.default_rng(0).normal(size=(400, 3))
    y = pd.Series(np.sin(2 * X[:, 0]) + X[:, 1])
    tree = hb.DecisionTreeRegressor(max_leaf_nodes=20, monotonic_cst=[1, 1, 0]).fit(X, y)
    frame = by_node(hb.segments(tree, X, y))
    assert frame.train_mean.isna().any()
    assert_close(frame.train_mean.dropna(), frame["mean"])


def test_a_leaf_that_no_row_reaches():
    result = hb.segments(stump([0, 0, 0, 1], [0, 0, 0, 1]), column([0] * 10), [0] * 10)
    empty, full = result.to_frame().itertuples()
    assert (empty.rows, empty.events, full.rate, full.low) == (0, 0, 0, 0)
    assert np.isnan([empty.rate, empty.low, empty.high, empty.lift, result.auc, result.ks]).all()
    assert result.psi == pytest.approx(0.25 * np.log(1 / 0.75) - 0.2 * np.log(0.05 / 0.25))
    assert "nan" not in str(result)


def test_c45_divides_rows_as_in_training():
    X, y = book(0, blanks=0.2)
    tree = hb.C45Classifier().fit(X, y)
    result = hb.segments(tree, X, y)
    frame = by_node(result)
    assert_close(frame.rows, tree.decision_path(X).toarray().sum(axis=0))
    assert_close(frame.rate, frame.train_rate)
    assert result.psi == pytest.approx(0)
    assert result.auc == pytest.approx(roc_auc_score(y == "bad", tree.predict_proba(X)[:, 0]))


def test_c45_with_class_weights_gives_true_training_figures_or_none():
    X, y = book(0, blanks=0.2)
    result = hb.segments(hb.C45Classifier(class_weight={"bad": 5}).fit(X, y), X, y)
    assert_close(by_node(result).train_rate, by_node(result).rate)
    assert result.psi == pytest.approx(0)
    result = hb.segments(hb.C45Classifier(class_weight="balanced").fit(X, y), X, y)
    assert by_node(result)[["train_rate", "train_share"]].isna().all(axis=None)
    assert np.isnan(result.psi)


def test_rows_that_stop_at_an_id3_split_are_a_segment():
    tree = hb.ID3Classifier().fit(pd.DataFrame({"sky": ["sun", "sun", "rain"]}), [0, 0, 1])
    frame = by_node(hb.segments(tree, pd.DataFrame({"sky": ["fog", "fog", "sun"]}), [0, 1, 0]))
    stop = frame.loc[0, ["rule", "rows", "rate", "train_share", "train_rate"]]
    assert stop.tolist() == ["sky has no branch", 2, 0.5, 0, 1 / 3]


def test_one_class_of_several_against_the_rest():
    tree = stump([0, 1, 1, 2], list("abcc"))
    result = hb.segments(tree, column([0, 1, 1, 2]), list("acdc"), positive="c")
    assert result.to_frame().rate.tolist() == [1, 0.5, 0]
    assert "such as 'd', are in 1 row" in str(result)


def test_what_it_prints_and_shows():
    X, y = column([0] * 6 + [np.pi] * 4), [0] * 5 + [1] * 4 + [0]
    result = hb.segments(stump(X[:, 0], y), X, y, feature_names=["<a>"], class_names=["ok", "late"])
    assert str(result).splitlines()[:8] == [
        "Rate of late in 10 rows: 40% · AUC 0.792 · KS 0.583 · PSI 0.000",
        "node  rows  share  events  rate   low  high  lift  gain  train_share  train_rate",
        "   2     4    40%       3   75%   30%   95%  1.88   75%          40%         75%",
        "   1     6    60%       1   17%  3.0%   56%  0.42  100%          60%         17%",
        "",
        "node  rule",
        "   2  <a> > 1.571",
        "   1  <a> <= 1.571 *",
    ]
    assert "<a> > 1.571" in fromstring(result._repr_html_()).itertext()


def test_the_plot_draws_the_figures():
    X, y = book(0)
    result = hb.segments(hb.DecisionTreeClassifier(max_depth=2).fit(X, y), *book(1))
    frame, figure = result.to_frame(), Figure()
    gains, rates = result.plot(figure.subplots(1, 2))
    assert gains.lines[0].get_xdata().tolist() == [0, *frame.share.cumsum()]
    assert gains.lines[0].get_ydata().tolist() == [0, *frame.cumulative_events]
    assert rates.lines[0].get_ydata().tolist() == frame.rate.tolist()
    assert [int(tick.get_text()) for tick in rates.get_xticklabels()] == frame.node.tolist()


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"y": None}, "true target, 'loan'"),
        ({"y": ["bad", None]}, "1 row.s. have no target"),
        ({"y": ["Bad", "good"]}, "y holds 'Bad', which is not a class"),
        ({"y": [0, 1]}, "y holds 0, which is not a class"),
        ({"y": ["bad"]}, "one value for each row"),
        ({"y": [["bad"] * 2] * 2}, "y has 2 columns"),
        ({"X": pd.DataFrame({"dept": [0, 1]})}, "dept"),
        ({"positive": "ugly"}, "positive names 'ugly'"),
        ({"level": 95}, "level must lie between 0 and 1"),
        ({"sample_weight": [1, -1]}, "not negative"),
    ],
)
def test_bad_input_is_named(change, fault):
    rows = {"X": pd.DataFrame({"debt": [0, 1]}), "y": pd.Series(["bad", "good"], name="loan")}
    with pytest.raises(ValueError, match=fault):
        hb.segments(hb.DecisionTreeClassifier().fit(**rows), **rows | change)


def test_models_that_it_cannot_measure_are_named():
    X = column([0, 1, 2])
    with pytest.raises(ValueError, match=r"3 classes.*positive"):
        hb.segments(stump([0, 1, 2], [0, 1, 2]), X, [0, 1, 2])
    with pytest.raises(ValueError, match="this tree has 3"):
        hb.segments(hb.DecisionTreeRegressor().fit(X, np.eye(3)), X, np.eye(3))
    with pytest.raises(TypeError, match="forest of 2"):
        hb.segments(hb.RandomForestRegressor(2).fit(X, [0, 1, 2]), X, [0, 1, 2])


def test_the_name_at_an_id3_split_stays_on_one_line():
    tree = hb.ID3Classifier().fit(pd.DataFrame({"the\nsky": ["sun", "sun", "rain"]}), [0, 0, 1])
    result = hb.segments(tree, pd.DataFrame({"the\nsky": ["fog", "sun"]}), [1, 0])
    assert "the\\nsky has no branch" in str(result)


def test_the_first_rows_of_a_long_table_are_those_of_the_whole():
    X, y = column(range(400)), np.random.default_rng(0).integers(2, size=400)
    tree = hb.DecisionTreeClassifier().fit(X, y)
    rules = hb.export_rules(tree)
    assert repr(rules).split("\n\n")[:50] == str(rules).split("\n\n")[:50]
    result = hb.segments(tree, X, y)
    first, whole = (text.split("\n\n")[1].splitlines() for text in (repr(result), str(result)))
    assert [line.split() for line in first] == [line.split() for line in whole[:51]]
    assert dict(result.to_frame()[["node", "rule"]].values) == {r.node: r.text for r in rules}
