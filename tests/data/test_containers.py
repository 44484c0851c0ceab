"""Every container gives the same table, in training and in prediction."""

import datetime as dt
import tracemalloc
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from hornbeam._data.reading import read_table, read_training_table
from hornbeam._data.schema import ColumnType

NAN = np.nan
DAY = 86_400e6
SEOUL = ZoneInfo("Asia/Seoul")

VALUES = {
    "size": [1.5, None, -np.inf, 0.1],
    "count": [3, 2**40 + 1, None, -1],
    "flag": [True, None, False, True],
    "city": ["서울", "NA", None, "北京"],
    "digits": ["1", " 2.5", None, "1e3"],
    "price": [Decimal("1.25"), None, Decimal("2.50"), Decimal("0.10")],
    "day": [dt.date(1970, 1, 3), None, dt.date(1969, 12, 31), dt.date(1970, 1, 1)],
    "time": [dt.datetime(1970, 1, 1, 0, 0, 1, 5), None, dt.datetime(1970, 1, 2), None],
    "zoned": [dt.datetime(1970, 1, 1, 9, 0, 2, tzinfo=SEOUL), None, None, None],
    "wait": [dt.timedelta(seconds=1), None, dt.timedelta(days=-1), dt.timedelta(0)],
}
CELLS = np.array(
    [
        [1.5, NAN, -np.inf, 0.1],
        [3, 2**40 + 1, NAN, -1],
        [1, NAN, 0, 1],
        [2, 0, NAN, 1],
        [1, 2.5, NAN, 1000],
        [1.25, NAN, 2.5, 0.1],
        [2 * DAY, NAN, -DAY, 0],
        [1_000_005, NAN, DAY, NAN],
        [2e6, NAN, NAN, NAN],
        [1e6, NAN, -DAY, 0],
    ]
).T
TYPES = {
    2: ColumnType("boolean"),
    3: ColumnType("category", ("NA", "北京", "서울")),
    6: ColumnType("date"),
    7: ColumnType("datetime"),
    8: ColumnType("datetime", time_zone="Asia/Seoul"),
    9: ColumnType("duration"),
}


def as_rows(columns):
    return [list(row) for row in zip(*columns.values(), strict=True)]


CONTAINERS = {
    "lists": as_rows,
    "objects": lambda columns: np.array(as_rows(columns), object),
    "pandas": pd.DataFrame,
    "pandas objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "pandas nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas arrow": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
}
pytestmark = pytest.mark.filterwarnings("ignore:.*feature names", "ignore:invalid value.*cast")


def repeated(times):
    return {name: values * times for name, values in VALUES.items()}


@pytest.mark.parametrize("times", [1, 200])
@pytest.mark.parametrize("container", CONTAINERS)
def test_training(container, times):
    table = read_training_table(CONTAINERS[container](repeated(times)), "from_dtype")
    expected = np.tile(CELLS, (times, 1))
    assert table.types == TYPES
    assert_array_equal(table.matrix(), expected)
    assert_array_equal(table.block(2, 5), expected[:, 2:5])
    assert_array_equal(table.block(1, 2), expected[:, 1:2])
    assert_array_equal(table.schema().blanks, np.isnan(expected).sum(axis=0))
    rows, columns = np.random.default_rng(0).integers(expected.shape, size=(50, 2)).T
    assert_array_equal(table.cells(rows, columns), expected[rows, columns])


@pytest.mark.parametrize("times", [1, 5, 200])
@pytest.mark.parametrize("container", CONTAINERS)
def test_prediction_in_any_container(container, times):
    schema = read_training_table(pl.DataFrame(VALUES), "from_dtype").schema()
    table = read_table(CONTAINERS[container](repeated(times)), schema, "Tree")
    assert_array_equal(table.matrix(), np.tile(CELLS, (times, 1)))


@pytest.mark.parametrize("container", CONTAINERS)
def test_prediction_of_one_row(container):
    schema = read_training_table(pl.DataFrame(VALUES), "from_dtype").schema()
    for row, expected in enumerate(CELLS):
        X = CONTAINERS[container](VALUES)[row : row + 1]
        assert_array_equal(read_table(X, schema, "Tree").matrix()[0], expected)


@pytest.mark.parametrize("n_rows", [1, 20])
@pytest.mark.parametrize("container", CONTAINERS)
def test_wholly_blank_columns_fit_any_type(container, n_rows):
    schema = read_training_table(pl.DataFrame(VALUES), "from_dtype").schema()
    blanks = CONTAINERS[container]({name: [None] * n_rows for name in VALUES})
    assert np.isnan(read_table(blanks, schema, "Tree").matrix()).all()


@pytest.mark.parametrize(
    "dtype",
    ["?", "i1", "u2", "i4", "u8", "f2", "f4", "f8", "g", ">f8", ">i4", "U3", "S3", "T", "O"],
)
@pytest.mark.parametrize("layout", ["C", "F", "reversed"])
def test_any_dtype_and_layout(dtype, layout):
    expected = np.random.default_rng(0).integers(0, 2, (30, 3))
    X = expected.astype(dtype, order="F" if layout == "F" else "C")
    if layout == "reversed":
        X, expected = X[::-2, ::-1], expected[::-2, ::-1]
    X.flags.writeable = False
    trained = read_training_table(X, "from_dtype")
    for table in (trained, read_table(X, trained.schema(), "Tree")):
        matrix = table.matrix()
        assert matrix.flags.c_contiguous
        assert {matrix.dtype, table.block(0, 2).dtype} <= {np.dtype("f4"), np.dtype("f8")}
        assert_array_equal(matrix, expected)
        assert_array_equal(table.block(1, 3), expected[:, 1:])


@pytest.mark.parametrize("dtype", [None, object])
def test_a_time_zone_with_no_name_is_shown_as_utc(dtype):
    zone = dt.timezone(dt.timedelta(hours=9))
    X = pd.DataFrame({"at": [pd.Timestamp("1970-01-01 09:00:01", tz=zone)]}, dtype=dtype)
    table = read_training_table(X, "from_dtype")
    assert (table.types[0].time_zone, table.matrix().item()) == ("UTC", 1e6)


def test_polars_integers_of_128_bits():
    X = pl.DataFrame({"n": pl.Series([2**70, None], dtype=pl.Int128)})
    assert_array_equal(read_training_table(X, None).matrix(), [[2.0**70], [NAN]])


@pytest.mark.parametrize("container", ["pandas arrow", "polars", "arrow"])
def test_decimals_become_the_nearest_float(container):
    digits = np.random.default_rng(0).integers(-(10**18), 10**18, 300).tolist()
    prices = [Decimal(number).scaleb(-12) for number in [*digits, 1, 0]]
    table = read_training_table(CONTAINERS[container]({"price": prices}), None)
    assert table.matrix()[:, 0].tolist() == list(map(float, prices))


@pytest.mark.parametrize("container", [pl.from_arrow, pa.table])
@pytest.mark.parametrize("other", ["int8", "uint16", "int32", "int64", "uint64", "float32"])
@pytest.mark.parametrize("blank", [[], [None]])
def test_number_types_side_by_side_keep_every_digit(container, other, blank):
    most = 0.5 if other == "float32" else min(np.iinfo(other).max, 2**53 - 1)
    cells = [most, 1, *blank]
    for beside in ("float32", "int8", "int64"):
        X = pa.table({"a": pa.array(cells, other), "b": pa.array([1] * len(cells), beside)})
        matrix = read_training_table(container(X), None).matrix()
        assert_array_equal(matrix[:, 0], np.array(cells, float))


def test_unaligned_floats_are_copied():
    X = np.frombuffer(b"\0" + np.arange(6.0).tobytes(), offset=1).reshape(3, 2)
    table = read_training_table(X, None)
    assert table.matrix().flags.aligned
    assert table.block(0, 1).flags.aligned
    assert_array_equal(table.matrix(), X)


@pytest.mark.parametrize("dtype", ["i8", "f4", "U1", "O"])
@pytest.mark.parametrize("times", [1, 10])
def test_masked_cells_are_blank(dtype, times):
    data, mask = np.tile([[1, 2], [3, 4]], (times, 1)), np.tile([[0, 1], [0, 0]], (times, 1))
    X = np.ma.array(data.astype(dtype), mask=mask)
    table = read_training_table(X, "from_dtype")
    assert_array_equal(table.matrix(), np.where(mask, NAN, data))
    assert_array_equal(read_table(X, table.schema(), "Tree").matrix(), table.matrix())


def test_structured_array_has_named_columns():
    X = np.array([(1.5, "b"), (2.5, "a")], [("size", "f8"), ("kind", "U1")])
    table = read_training_table(X, "from_dtype")
    assert table.names == ("size", "kind")
    assert_array_equal(table.matrix(), [[1.5, 1], [2.5, 0]])


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, list])
def test_integers_past_float32_keep_every_digit(container):
    rows = [[1_800_000_000 + step] for step in range(60)]
    assert read_training_table(container(rows), None).matrix().tolist() == rows


@pytest.mark.parametrize(
    "X",
    [
        np.array([[2**60], [2**60 + 1]]),
        [[2**60, 0.5], [2**60 + 1, 0.5]],
        [[2**80], [2**80 + 1]],
        [[str(2**60)], [str(2**60 + 1)]],
        pd.DataFrame({"id": [2**60, 2**60 + 1], "x": 0.5}),
        pl.DataFrame({"id": [2**60, 2**60 + 1, None]}),
        np.array([[1], [2]], "M8[ns]"),
    ],
)
def test_values_are_never_merged_silently(X):
    with pytest.warns(UserWarning, match="Column (0|'id') of X has distinct values that round"):
        read_training_table(X, "from_dtype")


def test_large_integers_are_exact_as_categories():
    X = np.array([[2**60], [2**60 + 1]])
    table = read_training_table(X, [0])
    assert table.types[0].categories == (2**60, 2**60 + 1)
    assert read_table(X, table.schema(), "Tree").matrix().tolist() == [[0], [1]]


@pytest.mark.filterwarnings("error")
def test_large_integers_that_stay_apart_give_no_warning():
    assert read_training_table(np.array([[2**60], [2**61]]), None).matrix()[1, 0] == 2.0**61


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_float_arrays_are_not_copied(dtype):
    X = np.ones((5, 3), dtype)
    table = read_training_table(X, "from_dtype")
    assert table.matrix() is X
    assert np.shares_memory(table.block(1, 2), X)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("dtype", ["u1", "i8", "f8"])
def test_reading_numbers_allocates_next_to_nothing(container, dtype):
    X = container(np.ones((50_000, 10), dtype))
    read_training_table(X, "from_dtype")
    tracemalloc.start()
    read_training_table(X, "from_dtype").schema()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500_000
