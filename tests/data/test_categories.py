"""Which columns are categories, and how they are matched at prediction."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from hornbeam import C45Classifier, DecisionTreeClassifier, ID3Classifier
from hornbeam._data.reading import read_table, read_training_table
from hornbeam._data.schema import UNSEEN, ColumnType

FRAME = pd.DataFrame({"n": [3, 1, 2], "text": ["b", "a", "b"], "code": pd.Categorical([9, 7, 9])})


def categories(X, categorical_features="from_dtype", **options):
    types = read_training_table(X, categorical_features, **options).types
    return {column: kind.categories for column, kind in types.items() if kind.kind == "category"}


def cells(training, new, times=1):
    schema = read_training_table(training, "from_dtype").schema()
    new = pd.concat([new] * times) if isinstance(new, pd.DataFrame) else new
    return read_table(new, schema, "Tree").matrix()[: len(new) // times, 0]


@pytest.mark.parametrize(
    "named", [[0], ["n"], [True, False, False], np.array([0], "u1"), pd.Index(["n"]), ("n",)]
)
def test_every_way_to_name_a_column(named):
    assert categories(FRAME, named) == {0: (1, 2, 3), 1: ("a", "b")}


def test_dtypes_decide_by_default():
    assert categories(FRAME) == {1: ("a", "b"), 2: (7, 9)}
    assert categories(FRAME[["n", "code"]]) == {1: (7, 9)}


def test_none_means_no_categories():
    table = read_training_table(FRAME[["n", "code"]], None)
    assert_array_equal(table.matrix(), [[3, 9], [1, 7], [2, 9]])
    with pytest.raises(ValueError, match=r"'text'.*categorical_features is None"):
        read_training_table(FRAME, None)


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ([0.5], "bool, int or str"),
        ([0, "n"], "bool, int or str"),
        ([True], "boolean mask must have shape"),
        ([3], r"must be in \[0, n_features - 1\].*\[0, 2\]"),
        ([-1], r"must be in \[0, n_features - 1\].*\[0, 2\]"),
        (["Txet"], "Did you mean 'text'"),
        ("text", "a list of columns"),
        (1, "a list of columns"),
    ],
)
def test_bad_categorical_features(named, message):
    with pytest.raises(ValueError, match=message):
        read_training_table(FRAME, named)


@pytest.mark.parametrize("convert", [lambda frame: frame, pa.Table.from_pandas])
def test_ordered_categories_keep_their_order(convert):
    sizes = pd.Categorical(["L", "S", None, "M"], ["S", "M", "unused", "L"], ordered=True)
    table = read_training_table(convert(pd.DataFrame({"size": sizes})), "from_dtype")
    assert table.types == {0: ColumnType("category", ("S", "M", "L"), ordered=True)}
    assert_array_equal(table.matrix()[:, 0], [2, 0, np.nan, 1])
    new = read_table(pd.DataFrame({"size": ["M", "unused"]}), table.schema(), "Tree")
    assert_array_equal(new.matrix()[:, 0], [1, np.nan])


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["z", "b", "a", "unused"]), pl.String])
def test_polars_rare_values_are_found(dtype):
    values = ["b"] * 9_000 + [None] + ["a", "z"]
    table = read_training_table(pl.DataFrame({"c": pl.Series(values, dtype=dtype)}), "from_dtype")
    assert table.types == {0: ColumnType("category", ("a", "b", "z"))}
    assert_array_equal(table.matrix()[-4:, 0], [1, np.nan, 0, 2])


def test_arrow_chunks_may_have_different_dictionaries():
    chunks = [pa.array(words).dictionary_encode() for words in (["b", "a"], ["c", None, "a"])]
    table = read_training_table(pa.table({"c": pa.chunked_array(chunks)}), "from_dtype")
    assert_array_equal(table.matrix()[:, 0], [1, 0, 2, np.nan, 0])


@pytest.mark.parametrize("times", [1, 10])
def test_categories_are_matched_by_value(times):
    training = pd.DataFrame({"c": pd.Categorical(["ant", "bee", "cat"])})
    new = pd.DataFrame({"c": pd.Categorical(["cat", "elk", None], ["elk", "cat", 5])})
    assert_array_equal(cells(training, new, times), [2, UNSEEN, np.nan])


@pytest.mark.parametrize("times", [1, 10])
@pytest.mark.parametrize("new", [[9.0, 8.0, np.nan], ["9", "8", None]])
def test_numeric_categories_match_other_spellings(new, times):
    found = cells(FRAME[["code"]], pd.DataFrame({"code": new}), times)
    assert_array_equal(found, [1, UNSEEN, np.nan])


def test_intervals_are_categories():
    training = pd.DataFrame({"age": pd.cut([30, 5], [0, 18, 99])})
    assert categories(training) == {0: ("(0, 18]", "(18, 99]")}
    assert_array_equal(cells(training, training), [1, 0])


@pytest.mark.parametrize("times", [1, 10])
def test_dates_accept_iso_text_and_times_of_day(times):
    training = pd.DataFrame({"day": [dt.date(1970, 1, 1)]})
    for new in (["1970-01-02"], [pd.Timestamp("1970-01-02 18:00")]):
        assert cells(training, pd.DataFrame({"day": new}), times) == 86_400e6


@pytest.mark.parametrize("times", [1, 10])
@pytest.mark.parametrize(
    ("training", "new"),
    [
        ([1.5], ["?"]),
        ([1.5], [pd.Timestamp(0)]),
        (["seven", "x"], [7]),
        (pd.Categorical([1]), ["one"]),
        ([pd.Timestamp(0)], [5]),
        ([pd.Timestamp(0)], ["soon"]),
        ([pd.Timestamp(0)], [pd.Timestamp(0, tz="UTC")]),
        ([pd.Timedelta(0)], [5]),
    ],
)
def test_a_column_that_changes_type_is_named(training, new, times):
    with pytest.raises(ValueError, match=r"Column 'c'.* in training, but now holds"):
        cells(pd.DataFrame({"c": training}), pd.DataFrame({"c": new}), times)


def test_text_that_was_all_blank_may_hold_text_later():
    training = pd.DataFrame({"note": pd.Series([None, None], dtype="string")})
    assert cells(training, pd.DataFrame({"note": ["late"]})) == UNSEEN


def test_codes_with_underscores_are_not_numbers():
    assert categories([["1_2"], ["12"]]) == {0: ("12", "1_2")}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([f"{price}.99" for price in range(40)] * 3 + ["?"], r"mostly numbers.*'\?'"),
        ([*range(40), "n/a"] * 3, "mostly numbers.*'n/a'"),
        ([f"{price:,}" for price in range(300, 1500, 10)] * 3, "mostly numbers.*'1,000'"),
        *(
            ([form.format(number) for number in range(1000, 1200)], "200 distinct.*Convert")
            for form in ["${:,}", "{:,}원", "{}%", "{}.5 kg", "{}年3月1日", "Mar 1, {}", "USD {}"]
        ),
    ],
)
def test_ruinous_text_is_refused_unless_asked_for(values, message):
    X = pd.DataFrame({"c": values})
    with pytest.raises(ValueError, match=f"Column 'c'.*{message}.*categorical_features"):
        read_training_table(X, "from_dtype")
    assert len(categories(X, ["c"])[0]) == len(set(values))
    assert categories(X.astype("category")) == categories(X, ["c"])


@pytest.mark.parametrize(
    "values",
    [
        ["2", "3", "4", "5more"] * 50,
        ["ant", "bee", "cat", "dog"],
        [f"town {number % 1000}" for number in range(5000)],
        [f"Person {number}" for number in range(200)],
        [f"C{number:05}" for number in range(200)],
        [f"{'PC ' * (number % 3 == 0)}{number}" for number in range(200)],
    ],
)
def test_honest_categories_are_accepted(values):
    assert categories(pd.DataFrame({"c": values})) == {0: tuple(sorted(set(values)))}


@pytest.mark.parametrize("kind", [ID3Classifier, C45Classifier])
def test_ids_are_refused_where_each_would_get_a_branch(kind):
    X = pd.DataFrame({"c": [f"Person {number}" for number in range(200)]})
    with pytest.raises(ValueError, match=r"'c'.*200 distinct values in 200 rows.*drop it"):
        kind().fit(X, np.arange(200) % 2)


def test_all_categories():
    X = pd.DataFrame(
        {
            "n": [2.0, 0.5],
            "flag": [True, False],
            "day": pd.to_datetime(["2024-01-02 00:00", "2024-01-01 12:30"]),
            "size": pd.Categorical(["S", "L"], ["S", "L"], ordered=True),
        }
    )
    table = read_training_table(X, "from_dtype", all_categories=True)
    assert [kind.categories for kind in table.types.values()] == [
        (0.5, 2),
        (False, True),
        ("2024-01-01 12:30:00", "2024-01-02"),
        ("L", "S"),
    ]
    assert_array_equal(read_table(X, table.schema(), "Tree").matrix(), table.matrix())


@pytest.mark.parametrize("lengths", [np.linspace(0.1, 0.9, 30), np.arange(200)])
def test_all_categories_refuses_measurements_unless_asked_for(lengths):
    X = pd.DataFrame({"length": lengths})
    with pytest.raises(ValueError, match=r"'length'.*C45Classifier"):
        categories(X, all_categories=True)
    assert len(categories(X, ["length"], all_categories=True)[0]) == len(X)
    assert len(categories(X.astype("category"), all_categories=True)[0]) == len(X)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M:%S+09:00"])
@pytest.mark.parametrize("count", [2, 12, 40])
def test_iso_dates_as_text_are_dates(form, count):
    days = pd.date_range("2024", periods=count, freq="2D")
    X = pd.DataFrame({"day": [*days.strftime(form), None, ""] * 5})
    y = [*(days >= days[count // 2]), False, False] * 5
    tree = DecisionTreeClassifier().fit(X, y)
    new = pd.to_datetime(["2023-06-01", "2025-06-01"]).strftime(form)
    assert tree.predict(pd.DataFrame({"day": new})).tolist() == [False, True]
    assert read_training_table(X.astype("category"), "from_dtype").types[0].kind == "category"


@pytest.mark.parametrize(
    "form",
    [
        *("%d/%m/%Y", "%m/%d/%y", "%Y.%m.%d %H:%M", "%Y/%m/%d", "%Y-%m", "%Y年%m月%d日"),
        *("%Y년 %m월", "%Y. %m. %d.", "%d %b %Y", "%B %d, %Y", "%b %Y", "%d-%b-%y", "%d%b%Y"),
    ],
)
@pytest.mark.parametrize("count", [2, 40])
def test_other_dates_as_text_are_refused_however_few(form, count):
    days = pd.date_range("2024", periods=count, freq="MS")
    X = pd.DataFrame({"day": [day.strftime(form) for day in days] * 5})
    with pytest.raises(ValueError, match=r"'day'.*dates as text.*to_datetime"):
        read_training_table(X, "from_dtype")
    assert len(read_training_table(X, ["day"]).types[0].categories) == count


def test_a_word_among_dates_is_named():
    with pytest.raises(ValueError, match="dates as text, such as '2024-01-02', beside 'soon'"):
        categories(pd.DataFrame({"x": ["2024-01-02", "2024-01-03", "2024-01-04", "soon"]}))


@pytest.mark.parametrize(
    "texts", [["1.2.10", "1.3.0"], ["2011-12", "2012-13", "2013-14"], ["10-19", "20-29"], ["May"]]
)
def test_text_that_only_resembles_dates_is_categories(texts):
    assert len(categories(pd.DataFrame({"x": texts}))[0]) == len(texts)


@pytest.mark.parametrize("form", ["${:,}", "£{}.50", "{}.5%", "{},000", "{}元"])
def test_amounts_as_text_are_refused_even_if_they_repeat(form):
    X = pd.DataFrame({"x": [form.format(n) for n in range(1, 41)] * 5})
    with pytest.raises(ValueError, match=r"'x'.*Convert these amounts or times"):
        categories(X)
    assert len(categories(X, ["x"])[0]) == 40


@pytest.mark.parametrize("form", ["{}A", "${0}-{0}9", "{}号"])
def test_codes_and_ranges_that_repeat_are_categories(form):
    assert len(categories(pd.DataFrame({"x": [form.format(n) for n in range(40)] * 5}))[0]) == 40


def test_a_few_rows_of_very_many_categories():
    cells = pd.Categorical(["7", None, "1500"] * 4, list(map(str, range(2000))))
    table = read_training_table(pd.DataFrame({"code": cells}), "from_dtype")
    assert table.types[0].categories == ("1500", "7")
    assert_array_equal(table.matrix()[:3, 0], [1, np.nan, 0])
