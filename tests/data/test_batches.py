"""A row gets the same answer in any batch, whatever type a reader gives the batch."""

import datetime as dt
import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv
import pytest
from support.exported import python_module

import hornbeam as hb
from hornbeam._data.reading import read_training_table

READERS = {"pandas": pd.read_csv, "polars": pl.read_csv, "arrow": pyarrow.csv.read_csv}
COLUMNS = [
    ["0", "1", "2", "3+"],
    ["007", "1.50", "-2", "1e3", "inf", "other"],
    ["True", "False", "unsure"],
    ["TRUE", "false", "1", "0", "unsure"],
    ["09:00", "12:30:00", "closed"],
    ["2024-01-02", "2024-01-03T10:00:00", "never"],
    ["1152921504606846977", "12", "none given"],
]


def frame(values):
    return pd.DataFrame({"c": pd.Series(values, dtype=object), "n": 0})


def one_class_each(values):
    tree = hb.DecisionTreeClassifier(categorical_features=["c"])
    return tree.fit(frame(values), range(len(values)))


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("texts", COLUMNS)
def test_each_text_is_found_however_its_batch_is_typed(texts, reader):
    tree = one_class_each([*texts, None])
    predict = python_module(tree)["predict"]
    for label, text in enumerate(texts):
        for cells in ([text], [text, ""], [text] * 20, [text, ""] * 10):
            file = io.BytesIO("".join(["c,n\n", *(f"{cell},0\n" for cell in cells)]).encode())
            batch = READERS[reader](file)
            assert tree.predict(batch)[0] == label
            cell = batch["c"][0]
            assert predict({"c": cell.as_py() if reader == "arrow" else cell}) == label


@pytest.mark.parametrize("times", [1, 10])
def test_a_number_that_no_category_spells_is_unseen(times):
    tree = one_class_each(["0", "1", "3+", None])
    assert tree.predict(frame([2] * times)).tolist() == [3] * times
    assert python_module(tree)["predict"]({"c": 2}) == 3


def test_a_number_that_two_categories_spell_is_refused():
    tree = one_class_each(["250.1", "250.10", "V01"])
    with pytest.raises(ValueError, match=r"'c'.*'250.1' or '250.10'.*dtype=str"):
        tree.predict(frame([250.1]))
    with pytest.raises(ValueError, match=r"'250.1' or '250.10'"):
        python_module(tree)["predict"]({"c": 250.1})
    with pytest.raises(ValueError, match=r"'c'.*'01' or '1'"):
        one_class_each([1, "1", "01", "x"])


@pytest.mark.parametrize(
    ("values", "categories"),
    [
        ([0, "0", "x"], ("0", "x")),
        ([1.0, "1", 2.5, "x"], ("1", "2.5", "x")),
        ([2134, "02134", "x"], ("02134", "x")),
        ([True, "true", False], ("False", "true")),
        ([dt.time(9), "09:00", "closed"], ("09:00", "closed")),
    ],
)
def test_a_value_and_its_text_are_one_category(values, categories):
    assert read_training_table(frame(values), "from_dtype").types[0].categories == categories
    y = [0, 0, *range(1, len(values) - 1)]
    assert hb.DecisionTreeClassifier().fit(frame(values), y).predict(frame(values)).tolist() == y


@pytest.mark.parametrize("times", [1, 10])
@pytest.mark.parametrize("named", ["from_dtype", ["c"]])
def test_booleans_may_come_as_text(named, times):
    tree = hb.DecisionTreeClassifier(categorical_features=named).fit(frame([False, True]), [0, 1])
    assert tree.predict(frame(["True", "false"] * times)).tolist() == [1, 0] * times
    assert python_module(tree)["predict"]({"c": "TRUE"}) == 1


@pytest.mark.parametrize("times", [1, 10])
@pytest.mark.parametrize("later", ["late", 7, dt.date(2024, 1, 1)])
@pytest.mark.parametrize("dtype", [float, object, "Int64", "boolean", "M8[us]", "string"])
def test_a_column_that_was_blank_may_hold_anything(dtype, later, times):
    X = pd.DataFrame({"c": pd.Series([None] * 2, dtype=dtype), "n": [0, 1]})
    new = X.assign(c=later).iloc[[0, 1] * times]
    assert hb.DecisionTreeClassifier().fit(X, [0, 1]).predict(new).tolist() == [0, 1] * times


@pytest.mark.parametrize(
    "model",
    [hb.RandomForestClassifier(3), hb.DecisionTreeClassifierCV(), hb.C45Classifier()],
    ids=lambda model: type(model).__name__,
)
def test_a_stored_model_knows_which_columns_were_blank(model, tmp_path):
    X = np.column_stack([np.full(20, np.nan), np.arange(20)])
    hb.save(model.fit(X, X[:, 1] > 9), tmp_path / "model")
    for twin in (hb.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert twin.predict([["late", 19]]).item()
        with pytest.raises(ValueError, match="held numbers"):
            twin.predict([["late", "late"]])


def with_categories(categories):
    state = one_class_each(["a", "b", "c"]).__getstate__()
    state["model"]["columns"]["types"][0]["categories"] = categories
    tree = hb.DecisionTreeClassifier()
    tree.__setstate__(state)
    return tree


@pytest.mark.parametrize("export", [hb.export_onnx, lambda tree: hb.export_sql(tree, "data")])
def test_format_1_categories_of_two_types_fit_no_typed_column(export):
    with pytest.raises(ValueError, match=r"'c'.*mix text with numbers"):
        export(with_categories([0, "0", "x"]))


@pytest.mark.parametrize(
    ("categories", "values"),
    [
        ([0, "0", "x"], [0, "0", "x"]),
        (["06:00:00", "12:00:00", "18:00:00"], [dt.time(6), dt.time(12), dt.time(18)]),
        (["2024-01", "2024-02", "2024-03"], list(pd.period_range("2024", periods=3, freq="M"))),
        (
            [f"2024-01-01 00:00:0{n}.000000001" for n in range(3)],
            [pd.Timestamp(f"2024-01-01 00:00:0{n}.000000001") for n in range(3)],
        ),
    ],
)
def test_categories_that_only_format_1_made_still_match(categories, values):
    tree = with_categories(categories)
    for times in (1, 10):
        assert tree.predict(frame(values * times)).tolist() == [0, 1, 2] * times
    assert [python_module(tree)["predict"]({"c": value}) for value in values] == [0, 1, 2]
