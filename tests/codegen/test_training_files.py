"""Exports read a table as it was loaded, and not only as the model lists its values."""

import csv
import unicodedata
from datetime import date

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from support.exported import onnx_results, python_module

import hornbeam as hb
from hornbeam._cli.main import main

TOWNS = [
    "北京  ",
    " 上海",
    "广州\u3000",
    "a\xa0b",
    unicodedata.normalize("NFD", "서울"),
    "c\t",
    "d",
]
BLANKS = ["", " ", "\u3000", "unknown"]
MISSING = ["--missing", "-999", "--missing", "unknown", "--missing", "1900-01-01"]
MODELS = {
    "plain": ["--param", "ccp_alpha=0"],
    "forest": ["--model", "forest", "--param", "n_estimators=3"],
    "c45": ["--model", "c45"],
}


@pytest.fixture(scope="module", params=MODELS)
def trained(request, tmp_path_factory):
    """A model from the command, its untidy table and file, and what the command makes of them."""
    rng = np.random.default_rng(0)
    towns = [*TOWNS, *BLANKS, *(f"town {n}" for n in range(8))]
    days = [date(1900, 1, 1), date(2020, 1, 1), date(2021, 1, 1)]
    X = pd.DataFrame(
        {
            "town": rng.choice(towns, 600),
            "age": rng.choice([-999.0, 20.0, 60.0], 600),
            "opened": rng.choice(days, 600),
        }
    )
    # Each mark belongs with the greatest values, though as a value it is the least.
    points = X["town"].isin(TOWNS[:4] + BLANKS) * 1 + (X["age"] != 20) + (X["opened"] != days[1])
    folder = tmp_path_factory.mktemp("trained")
    path, saved = str(folder / "loans.csv"), str(folder / "model")
    X.assign(age=X["age"].astype(int), prediction="old", y=points).to_csv(path, index=False)
    line = ["fit", path, "-t", "y", "--drop", "prediction", "-o", saved]
    result = CliRunner().invoke(main, [*line, *MISSING, *MODELS[request.param]])
    assert result.exit_code == 0, result.stderr
    model = hb.load(saved)
    return model, X, path, model.predict_proba(hb.read_table(path, model=model))


def test_a_query_reads_cells_as_the_command_does(database, trained):
    model, X, _, expected = trained
    results = database.results(model, X.assign(prediction="old"), proba=True)
    assert next(iter(results)) == "prediction_2"
    np.testing.assert_allclose(np.array([*results.values()][1:], float).T, expected, atol=1e-12)


def test_a_module_reads_cells_as_the_command_does(trained):
    model, X, path, expected = trained
    module = python_module(model, proba=True)
    with open(path, encoding="utf-8", newline="") as file:
        for rows in csv.DictReader(file), X.to_dict("records"):
            found = [list(module["predict_proba"](row).values()) for row in rows]
            np.testing.assert_allclose(found, expected, atol=1e-12)


def fitted_by_command(folder, text, *options):
    path, saved = folder / "table.csv", str(folder / "model")
    path.write_text(text, encoding="utf-8")
    line = ["fit", str(path), "-t", "y", "-o", saved, "--param", "ccp_alpha=0", *options]
    result = CliRunner().invoke(main, line)
    assert result.exit_code == 0, result.stderr
    return hb.load(saved)


def exported_answers(model, X, database):
    """Those of SQL, Python and ONNX."""
    predict = python_module(model)["predict"]
    return [
        database.predictions(model, X),
        list(map(predict, X.to_dict("records"))),
        onnx_results(model, X)["prediction"].tolist(),
    ]


@pytest.mark.parametrize("trained", ["plain", "forest"], indirect=True)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_graph_reads_cells_as_the_command_does(trained, dtype):
    model, X, _, expected = trained
    np.testing.assert_allclose(onnx_results(model, X, dtype=dtype)["probabilities"], expected)


def test_padding_that_training_never_saw_does_not_count(database, tmp_path):
    rows = "北京,a\n서울,b\nNew York,c\n?,d\n" * 5 + "other,e\n" * 30
    model = fitted_by_command(tmp_path, "town,y\n" + rows, "--missing", " ?")
    pads = [" ", "\t", "\r\n", "\xa0", "\u3000 "]
    towns = [pad + town + pad for town in ("北京", "서울", "New York", "?", "") for pad in pads]
    expected = [label for label in "abcdd" for _ in pads]
    assert exported_answers(model, pd.DataFrame({"town": towns}), database) == [expected] * 3


def test_a_graph_finds_each_of_thousands_of_untidy_categories():
    names = [f"{n} (서울|é) \\ [{n}]+" for n in range(4200)]
    model = hb.ID3Classifier(categorical_features=["c"])
    model.fit(pd.DataFrame({"c": names}), np.arange(4200) % 7).file_spelling_ = {"missing": []}
    untidy = [
        f"\u2003{unicodedata.normalize('NFD', name)}\0".replace(" ", "\xa0") for name in names
    ]
    found = onnx_results(model, pd.DataFrame({"c": untidy[::13]}))["prediction"]
    assert found.tolist() == (np.arange(0, 4200, 13) % 7).tolist()


@pytest.mark.parametrize(
    ("cells", "mark", "values"),
    [
        (["-999.0", "1.5", "2.5"], "-999", [-999, 1.5, 2.5]),
        (["-999", "1", "2"], "-999.00", [-999.0, 1, 2]),
        (["-9,9", "1,5", "2,5"], "-9,9", [-9.9, 1.5, 2.5]),
        (["-99%", "1%", "2%"], "-99%", [-0.99, 0.01, 0.02]),
        (
            ["02/01/1900", "13/01/2020", "14/01/2020"],
            "2/1/1900",
            [date(1900, 1, 2), date(2020, 1, 13), date(2020, 1, 14)],
        ),
    ],
)
def test_a_mark_is_a_value_however_it_is_spelled(sqlite, tmp_path, cells, mark, values):
    rows = "".join(f"{cell};{label}\n" for cell, label in zip(cells, "bab", strict=True))
    model = fitted_by_command(tmp_path, "x;y\n" + rows * 10, "--missing", mark)
    assert model.get_n_leaves() == 2
    assert hb.read_table(tmp_path / "table.csv", model=model)["x"].null_count == 10
    assert exported_answers(model, pd.DataFrame({"x": values}), sqlite) == [list("bab")] * 3


@pytest.mark.parametrize("kind", [hb.DecisionTreeClassifier, hb.RandomForestClassifier])
@pytest.mark.parametrize("name", ["prediction", "proba_1"])
def test_a_query_never_returns_two_columns_of_one_name(engine, kind, name):
    X = pd.DataFrame({"x": [0.0, 1.0] * 5})
    model = kind(random_state=0).fit(X, [0, 1] * 5)
    engine.create("data", X.assign(**{name: 7}))
    with pytest.raises(Exception, match=f"(?is)ambiguous.*{name}|{name}.*ambiguous"):
        engine.select(hb.export_sql(model, "data", dialect=engine.dialect, proba=True))
    assert engine.results(model, X.assign(**{name: 7}), name="new")["new"] == [0, 1] * 5


def test_a_model_that_is_fitted_again_keeps_its_spaces(sqlite):
    X, model = pd.DataFrame({"c": ["a", "a ", ""]}), hb.DecisionTreeClassifier()
    model.file_spelling_ = {"missing": []}
    assert sqlite.predictions(model.fit(X, [0, 1, 2]), X) == [0, 1, 2]


@pytest.mark.parametrize("words", [("no", "yes"), ("F", "T"), ("N", "Y"), ("False", "True")])
@pytest.mark.parametrize("name", ["duckdb", "postgres", "bigquery", "snowflake"])
@pytest.mark.parametrize("counts", [(1, 2), (2, 1)])
def test_words_that_were_loaded_as_booleans(open_database, name, words, counts):
    X = pd.DataFrame({"c": np.repeat(words, counts)})
    model = hb.DecisionTreeClassifier(categorical_features=["c"]).fit(X, np.repeat([0, 1], counts))
    database = open_database(name)
    assert database.predictions(model, pd.DataFrame({"c": [False, True]})) == [0, 1]
    assert database.predictions(model, pd.DataFrame({"c": words})) == [0, 1]


def test_a_dictionary_renames_some_columns(sqlite):
    X = pd.DataFrame({"income": [1, 2], "age": [3, 3]})
    model = hb.DecisionTreeClassifier().fit(X, [0, 1])
    for names in {"income": "pay"}, {"income": "pay", "age": "years"}:
        assert sqlite.predictions(model, X.rename(columns=names), feature_names=names) == [0, 1]
    with pytest.raises(ValueError, match=r"no column 'incme'.*Did you mean 'income'"):
        hb.export_sql(model, "data", feature_names={"incme": "pay"})


def test_another_title_of_a_database_leads_to_its_dialect():
    with pytest.raises(ValueError, match="For that database, pass 'mysql'"):
        hb.export_sql(hb.DecisionTreeClassifier().fit([[0], [1]], [0, 1]), "t", dialect="MariaDB")
