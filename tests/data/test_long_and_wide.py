"""Frames that are long enough for threads, or wide enough to give their numbers together."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from hornbeam._data.columns import array_column, object_column
from hornbeam._data.reading import read_table, read_training_table

NAMES = ["blue", "green", "red"]
N_ROWS = 40_000
CONTAINERS = {
    "pandas": lambda frame: frame,
    "polars": pl.from_pandas,
    "arrow": pa.table,
    "arrow in chunks": lambda frame: pa.Table.from_batches(pa.table(frame).to_batches(999)),
}


def schema_of(frame):
    return read_training_table(frame, "from_dtype").schema()


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize("dtype", ["category", "str", object])
@pytest.mark.parametrize(
    ("values", "cells"),
    [
        (NAMES, [0, 1, 2]),
        (["red", "blue"], [2, 0]),
        ([*NAMES, None], [0, 1, 2, np.nan]),
        ([*NAMES, "white"], [0, 1, 2, -1]),
    ],
)
def test_long_columns_of_categories(container, dtype, values, cells):
    schema = schema_of(pd.DataFrame({"a": NAMES, "b": [0.5, 1, 2], "c": NAMES}))
    picks = np.arange(N_ROWS) % len(values)
    texts = pd.Series(np.array(values, object)[picks], dtype=dtype)
    frame = container(pd.DataFrame({"a": texts, "b": picks / 2, "c": texts}))
    expected = np.column_stack([np.take(cells, picks), picks / 2, np.take(cells, picks)])
    assert_array_equal(read_table(frame, schema, "tree", n_jobs=2).matrix(), expected)


@pytest.mark.parametrize(
    "objects",
    [
        ["red", "".join(["r", "ed"]), None, np.nan, 1, True, b"red"],
        [0.5, None, 2.5],
        [3, 2**40],
        *([f"shop {number}" for number in range(count)] for count in (1000, 5000)),
    ],
    ids=["mixed", "floats", "integers", "many", "too many"],
)
def test_cells_that_share_objects_are_read_as_any_others(objects):
    picks = np.random.default_rng(0).integers(len(objects), size=20_000)
    cells = np.array(objects, object)[picks][::-2]
    found, expected = array_column(cells), object_column(cells.tolist())
    assert type(found) is type(expected)
    np.testing.assert_equal(tuple(found), tuple(expected))


def test_text_in_several_chunks_of_pandas():
    frame = pd.DataFrame({"a": NAMES * 9}, dtype="str")
    table = read_table(pd.concat([frame[::-1], frame[:0], frame]), schema_of(frame), "tree")
    assert_array_equal(table.matrix()[:, 0], [2, 1, 0] * 9 + [0, 1, 2] * 9)


def test_columns_in_several_levels_have_no_names():
    labels = pd.MultiIndex.from_tuples([("a", "b"), ("a", "c")])
    frame = pd.DataFrame([["red", 1.5], ["blue", 2.5]], columns=labels)
    assert schema_of(frame).names is None
    assert_array_equal(read_table(frame, schema_of(frame), "tree").matrix(), [[1, 1.5], [0, 2.5]])


def test_threads_name_the_first_column_that_is_wrong():
    schema = schema_of(pd.DataFrame({"a": NAMES, "b": NAMES, "c": 1.5, "d": 2.5}))
    frame = pd.DataFrame(dict.fromkeys("abcd", "red"), index=range(N_ROWS))
    with pytest.raises(ValueError, match=r"Column 'c'.*held numbers"):
        read_table(frame, schema, "tree", n_jobs=2)


def test_a_category_that_no_row_has_is_never_refused():
    schema = schema_of(pd.DataFrame({"a": [0.5, 1.5]}))
    frame = pd.DataFrame({"a": pd.Categorical(["2.5"] * 20, ["2.5", "none"])})
    assert_array_equal(read_table(frame, schema, "tree").matrix(), np.full((20, 1), 2.5))


def test_a_wide_frame_keeps_each_type_and_follows_changes_in_place():
    rng = np.random.default_rng(0)
    kinds = [np.float32, np.int64, np.bool_] * 25
    columns = {f"x{at}": rng.integers(2, size=30).astype(kind) for at, kind in enumerate(kinds)}
    frame = pd.DataFrame(columns | {"colour": pd.Categorical(NAMES * 10)})
    frame["x1"] += 2**60
    schema = read_training_table(frame, ["x1", "colour"]).schema()
    assert schema.type_of(1).categories == (2**60, 2**60 + 1)
    assert schema.type_of(2).kind == "boolean"

    expected = np.column_stack([*columns.values(), np.arange(30) % 3]).astype(float)
    assert_array_equal(read_table(frame, schema, "tree").matrix(), expected)
    frame.loc[0, "x3"], frame.loc[0, "colour"] = 7, "red"
    expected[0, [3, -1]] = 7, 2
    assert_array_equal(read_table(frame, schema, "tree").matrix(), expected)
