"""One evaluation in the terminal, the JSON and the report; `--test`, `--time` and `score`."""

import json
import re
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import hornbeam

UNPRUNED = "--param ccp_alpha=0"


def summary_of(cli, line):
    return json.loads(cli(f"{line} --json").stdout)


def words_of(page):
    text = re.sub(r"<(script|style).*?</\1>", "", Path(page).read_text("utf-8"), flags=re.DOTALL)
    return " ".join(unescape(re.sub("<.*?>", " ", text)).split())


def noise(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.random((n_rows, 4)).round(4), columns=list("abcd"))
    return table.assign(y=rng.choice(["no", "yes"], n_rows))


def walks(n_rows=1500):
    steps = np.random.default_rng(1).normal(size=(n_rows, 4))
    return pd.DataFrame(steps.cumsum(axis=0).round(3), columns=list("abcy"))


def test_terminal_json_and_report_agree(cli):
    table = noise(300).assign(id=range(300), w=np.arange(300) % 3 + 1)
    table.to_csv("noise.csv", index=False)
    line = "fit noise.csv -t y --weight w --model forest --param n_estimators=10"
    result, summary = cli(f"{line} --report r.html"), summary_of(cli, line)
    assert summary["score"]["accuracy"] < 0.6
    assert np.sum(summary["confusion"]["matrix"]) == 300
    (a, b), (c, d) = summary["confusion"]["matrix"]
    page = words_of("r.html")
    for text in page, " ".join(result.stdout.split()):
        assert f"ccuracy {summary['score']['accuracy']:.1%}" in text
        assert f"AUC {summary['score']['auc']:.3f}" in text
        assert f"no yes no {a} {b} yes {c} {d}" in text
        assert f"Score on {summary['scored_on']}" in text
        assert "The scores use the weights" in text
    assert "Predicting y" in page
    assert any("Left out 'id'" in text for text in summary["notes"])
    for text in summary["notes"] + summary["warnings"]:
        assert text in page
        assert text in result.stderr


def test_the_report_names_a_giveaway(cli):
    table = noise(100)
    table.assign(code=table["y"].str[0]).to_csv("leak.csv", index=False)
    [warning] = summary_of(cli, "fit leak.csv -t y --report r.html")["warnings"]
    assert "'code' alone gives 'y' away" in warning
    assert f"Warnings {warning}" in words_of("r.html")


def test_copies_of_rows_do_not_inflate_a_score(cli):
    pd.concat([noise(500)] * 2).to_csv("twice.csv", index=False)
    summary = summary_of(cli, f"fit twice.csv -t y {UNPRUNED}")
    assert 0.42 < summary["score"]["accuracy"] < 0.58
    assert any("500 copies" in text for text in summary["notes"])
    assert not summary["giveaways"]
    assert summary_of(cli, "fit twice.csv -t y")["leaves"] < 20
    assert summary_of(cli, "tune twice.csv -t y --param max_depth=2,None")["best"]["score"] < 0.58


def test_a_time_series_is_also_scored_on_its_last_rows(cli):
    table = walks()
    table.to_csv("walks.csv", index=False)
    line = f"fit walks.csv -t y {UNPRUNED}"
    summary = summary_of(cli, f"{line} --report r.html")
    X, y = table[list("abc")], table["y"]
    tree = hornbeam.DecisionTreeRegressor(random_state=0).fit(X[:1200], y[:1200])
    expected = metrics.r2_score(y[1200:], tree.predict(X[1200:]))
    assert summary["score"]["r2"] > 0.5 > 0 > expected
    assert summary["latest"]["score"]["r2"] == pytest.approx(expected)
    assert "On the last rows, the model does no better" in summary["warnings"][0]
    for text in words_of("r.html"), " ".join(cli(line).stdout.split()):
        assert "Score on the last 300 rows" in text
        assert f"R² {expected:.3f}" in text
        assert "each row is much like the one before it" in text

    # By its dates, in any order of the file.
    dated = table.assign(day=pd.date_range("2020-01-01", periods=1500))
    dated.sample(frac=1, random_state=0).to_csv("walks.csv", index=False)
    assert "'day' from 2023-04-15" in summary_of(cli, line)["latest"]["scored_on"]
    summary = summary_of(cli, f"{line} --time day --drop day")
    assert summary["score"]["r2"] == pytest.approx(expected)
    assert (summary["latest"], list(summary["columns"])) == (None, list("abc"))
    tune = "tune walks.csv -t y --param max_depth=1,None"
    assert "pass --time day" in cli(tune).stderr
    assert summary_of(cli, f"{tune} --time day")["best"]["score"] < 0


def test_time_also_steers_the_pruning(cli):
    walks().assign(step=range(1500)).to_csv("walks.csv", index=False)
    line = "fit walks.csv -t y --drop step"
    assert 4 * summary_of(cli, f"{line} --time step")["leaves"] < summary_of(cli, line)["leaves"]


def test_a_recording_of_states_is_a_time_series(cli):
    """As an EEG is: long runs of one class, and sensors that drift and give the odd wild value."""
    table = walks().assign(y=np.arange(1500) // 70 % 2)
    table.loc[[100, 900], list("abc")] = 700_000
    table.to_csv("states.csv", index=False)
    summary = summary_of(cli, f"fit states.csv -t y {UNPRUNED}")
    assert summary["score"]["accuracy"] > 0.85 > 0.7 > summary["latest"]["score"]["accuracy"]


def test_a_note_says_that_a_trend_is_not_continued(cli):
    table = noise(100).assign(day=pd.date_range("2020-01-01", periods=100), y=np.arange(100) / 2)
    table.to_csv("sales.csv", index=False)
    for options, is_said in (("", True), ("--time day", True), ("--time day --drop day", False)):
        text = " ".join(cli(f"fit sales.csv -t y {UNPRUNED} {options}").stdout.split())
        assert ("splits on 'day', and trees cannot continue a trend" in text) == is_said


def test_a_small_tree_knows_its_training_rows(cli):
    for name, seed in (("train.csv", 0), ("new.csv", 1)):
        table = (noise(600, seed)[list("abc")] * 3).astype(int)
        table.assign(y=table.sum(axis=1) > 3).to_csv(name, index=False)
    line = f"fit train.csv -t y {UNPRUNED} --param max_leaf_nodes=4 -o m"
    assert "shares 600 rows" in cli(f"{line} --test train.csv").stderr
    assert "shares" not in cli(f"{line} --test new.csv").stderr
    assert summary_of(cli, "score m train.csv")["scored_on"] == "the 600 training rows"
    assert summary_of(cli, "score m new.csv")["scored_on"] == "the 600 given rows"


def test_a_sorted_file_is_no_time_series(cli):
    assert summary_of(cli, f"fit penguins.csv -t species {UNPRUNED}")["latest"] is None
    table = walks(300).assign(a=lambda table: table["y"] * 2).sort_values("y")
    table.to_csv("sorted.csv", index=False)
    assert summary_of(cli, f"fit sorted.csv -t y {UNPRUNED}")["latest"] is None


@pytest.mark.parametrize("target", ["species", "sex", "body_mass_g", "is_large", "size"])
def test_score_and_test_give_the_scores_of_scikit_learn(cli, target):
    table = pd.read_csv("penguins.csv").dropna()
    table["is_large"], table["size"] = table["body_mass_g"] > 4000, table["body_mass_g"] // 1500
    table["w"] = np.arange(len(table)) % 4 + 1
    table[::2].to_csv("train.csv", index=False)
    test = table[1::2]
    test[test.columns[::-1]].to_csv("test.csv", index=False)
    fitted = summary_of(
        cli, f"fit train.csv -t {target} --weight w --param max_depth=1 --test test.csv -o m"
    )
    scored = summary_of(cli, "score m test.csv --report r.html")
    model = hornbeam.load("m")
    predicted = model.predict(test[model.feature_names_in_])
    predicted = predicted == "True" if target == "is_large" else predicted  # Labels stay as typed.
    name, measure = ("r2", metrics.r2_score)
    if fitted["task"] == "classification":
        name, measure = "accuracy", metrics.accuracy_score
        matrix = metrics.confusion_matrix(test[target], predicted).tolist()
        assert fitted["confusion"]["matrix"] == scored["confusion"]["matrix"] == matrix
    assert fitted["score"] == scored["score"]
    expected = measure(test[target], predicted, sample_weight=test["w"])
    assert scored["score"][name] == pytest.approx(expected)
    assert f"Predicting {target}" in words_of("r.html")


def test_training_rows_are_not_passed_off_as_unseen(cli):
    noise(200).to_csv("noise.csv", index=False)
    pd.concat([noise(200)[:50], noise(50, seed=1)]).to_csv("test.csv", index=False)
    result = cli(f"fit noise.csv -t y {UNPRUNED} --test test.csv -o m")
    assert "shares 50 rows with the training file" in result.stderr
    assert "Score on the 200 training rows" in cli("score m noise.csv").stdout


def test_score_with_a_model_that_has_no_names(cli):
    hornbeam.save(hornbeam.DecisionTreeClassifier().fit([[0], [1]], ["a", "b"]), "m")
    Path("new.csv").write_text("truth,x\na,0\nb,1\nc,1\n,1\n")
    assert "--target" in cli("score m new.csv", fails=True).stderr
    summary = summary_of(cli, "score m new.csv -t truth")
    assert summary["confusion"]["matrix"] == [[1, 0, 0], [0, 1, 0], [0, 1, 0]]
    assert "1 row with no 'truth'" in summary["notes"][0]
    assert "never saw the class 'c'" in summary["notes"][1]


def test_many_classes_are_shown_by_their_commonest_mistakes(cli):
    rows = "".join(f"{at},c{at}\n" for at in range(12))
    cli(f"fit - -t y {UNPRUNED} -o m", stdin="x,y\n" + rows * 5)
    printed = cli("score m -", stdin="x,y\n" + "1,c2\n" * 3 + "4,c5\n" + rows).stdout
    assert " ".join(printed.split()).endswith("actual predicted rows c2 c1 3 c5 c4 1")


def test_absolute_error_is_judged_against_the_median(cli):
    rng = np.random.default_rng(0)
    x = rng.random(600)
    y = np.where(rng.random(600) < 0.1, rng.exponential(500, 600), 0) + 10 * (x > 0.5)
    pd.DataFrame({"x": x, "y": y}).to_csv("claims.csv", index=False)
    line = "claims.csv -t y --param criterion=absolute_error --param max_depth="
    summary = summary_of(cli, f"fit {line}1 {UNPRUNED}")
    assert summary["baseline"]["mae"] == pytest.approx(np.abs(y - np.median(y)).mean())
    assert summary["score"]["r2"] < 0
    assert summary["warnings"] == []
    assert summary_of(cli, f"tune {line}1,2")["scoring"] == "neg_mean_absolute_error"


def test_a_criterion_for_numbers_implies_regression(cli):
    noise(100).assign(y=np.arange(100) % 4).to_csv("counts.csv", index=False)
    line = "counts.csv -t y --param criterion=poisson"
    assert summary_of(cli, f"fit {line}")["task"] == "regression"
    assert summary_of(cli, f"tune {line},squared_error")["task"] == "regression"


def test_tune_chooses_by_auc_when_a_class_is_rare(cli):
    rng = np.random.default_rng(0)
    a, b = rng.random((2, 2000))
    y = np.where(rng.random(2000) < np.where((a > 0.7) & (b > 0.7), 0.3, 0.005), "bad", "good")
    pd.DataFrame({"a": a, "b": b, "y": y}).to_csv("rare.csv", index=False)
    summary = summary_of(cli, "tune rare.csv -t y --param max_depth=1,2")
    assert (summary["scoring"], summary["best"]["parameters"]) == ("roc_auc", {"max_depth": 2})
    assert summary["best"]["other_scores"]["accuracy"] > 0.95


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit penguins.csv -t species --time island", "neither dates nor numbers"),
        ("fit penguins.csv -t species --time body_mass_g", "blank in row 5"),
        ("fit penguins.csv -t species --time year --weight year", "both the weight and the time"),
        ("fit penguins.csv -t species --time dya", "no column 'dya'"),
        ("fit other.csv -t species --time x", "two or more different times"),
        ("fit penguins.csv -t species --test other.csv", "--test other.csv: The model needs"),
        ("fit penguins.csv -t species --test other.csv -o other.csv", "is an input"),
        ("fit penguins.csv -t species --positive Emperor", "no class 'Emperor'"),
        ("fit penguins.csv -t body_mass_g --positive 1", "is a number"),
        ("score m penguins.csv -t island", "the model's classes are 'Adelie'"),
        ("score m penguins.csv -t kind", "no column 'kind'"),
        ("score m penguins.csv --report r.pdf", "ends in .html"),
    ],
)
def test_mistakes_are_explained(cli, line, message):
    Path("other.csv").write_text("x,species\n" + "1,a\n1,b\n" * 3)
    cli(f"fit penguins.csv -t species {UNPRUNED} -o m")
    assert message in cli(line, fails=True).stderr


def test_a_weight_that_was_named_by_its_number_weighs_the_score_too(cli):
    rows = "".join(f"{at % 7}.5,{1 + at % 3},{'ab'[at % 7 > 2]}\n" for at in range(40))
    cli("fit - --no-header -t 3 --weight 2 -o m", stdin=rows)
    assert "Rows are weighed by 'column 2'" in cli("score m -", stdin=rows).stderr


@pytest.mark.parametrize(
    "options", ["-t y --drop z --model forest", "-t z --drop y --model quantile-forest"]
)
def test_a_few_trees_of_a_large_forest_rank_the_columns(cli, monkeypatch, options):
    monkeypatch.setattr("hornbeam._cli.scoring._MOST_ROWS_FOR_ALL_TREES", 10)
    cells = np.random.default_rng(0).random((300, 2))
    rows = "a,b,y,z\n" + "".join(f"{a},{b},{'pq'[int(b > 0.5)]},{2 * b}\n" for a, b in cells)
    found = json.loads(cli(f"fit - {options} --json", stdin=rows).stdout)
    assert found["trees"] == 100
    assert found["importances"]["b"] > 0.95
