"""Bad input gets an error that names the cause."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

from hornbeam._data.reading import read_table, read_training_table

FRAME = pd.DataFrame({"a": [1.0, 2.0], "b": [3.0, 4.0]})


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        (None, ValueError, "Expected 2D"),
        ("table.csv", ValueError, "Expected 2D"),
        ([{"a": 1}], TypeError, "DataFrame"),
        ([], ValueError, "Expected 2D"),
        ([[]], ValueError, r"0 feature\(s\)"),
        (np.empty((0, 3)), ValueError, r"0 sample\(s\)"),
        (FRAME[:0], ValueError, r"0 sample\(s\)"),
        ([1, 2], ValueError, "Reshape your data"),
        (FRAME["a"], ValueError, "Reshape your data"),
        (np.ones((2, 2, 2)), ValueError, "3D"),
        ([[1, 2], [3]], ValueError, "ragged: row 1 has 1"),
        ([["a", 2], ["b", 2], "c"], ValueError, "ragged: row 2 has 1"),
        ([[1, 2], [3, [4, 5]]], TypeError, "Column 1.*not 'list'"),
        ([[1, {}]], TypeError, "Column 1.*not 'dict'"),
        ([[object(), 1]], TypeError, "Column 0.*not 'object'"),
        ([[1, 10**400]], ValueError, "Column 1.*too large"),
        ([[1, 2j]], ValueError, "Column 1.*Complex data not supported"),
        (np.ones((2, 2), complex), ValueError, "Complex data not supported"),
        (pl.DataFrame({"a": [1], "b": [[1]]}), TypeError, "Column 'b'.*not 'list'"),
        (pl.DataFrame({"a": [1]}).lazy(), TypeError, "collect"),
        (dd.from_pandas(FRAME), TypeError, "Dask DataFrame.*hornbeam.dask"),
        (FRAME.set_axis(["a", "a"], axis=1), ValueError, r"repeated: \['a'\]"),
        (FRAME.set_axis(["a", 1], axis=1), TypeError, "string names"),
        (np.broadcast_to(1.0, (2**31, 2)), ValueError, "limit is 2,147,483,647"),
    ],
)
def test_refused_in_training_and_prediction(X, error, message):
    with pytest.raises(error, match=message):
        read_training_table(X, "from_dtype")
    fitted = FRAME if isinstance(X, pl.DataFrame) else FRAME.to_numpy()
    with pytest.raises(error, match=message):
        read_table(X, read_training_table(fitted, None).schema(), "Tree")


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (FRAME[["a"]], "yet now missing:\n- b"),
        (FRAME.rename(columns={"b": "c"}), "unseen at fit time:\n- c\n.*missing:\n- b"),
        (FRAME[["b", "a"]], "same order"),
    ],
)
def test_columns_must_be_those_of_training(X, message):
    with pytest.raises(ValueError, match=message):
        read_table(X, read_training_table(FRAME, None).schema(), "Tree")


def test_number_of_columns_must_match():
    schema = read_training_table(np.ones((2, 2)), None).schema()
    with pytest.raises(ValueError, match="X has 3 features, but Tree is expecting 2"):
        read_table(np.ones((1, 3)), schema, "Tree")


def test_names_on_one_side_only_give_a_warning():
    array = FRAME.to_numpy()
    with pytest.warns(UserWarning, match="does not have valid feature names, but Tree"):
        read_table(array, read_training_table(FRAME, None).schema(), "Tree")
    with pytest.warns(UserWarning, match="has feature names, but Tree"):
        read_table(FRAME, read_training_table(array, None).schema(), "Tree")
