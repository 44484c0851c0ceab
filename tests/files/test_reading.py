"""A file as people save it gives the table of the clean file, or an error that names the cause."""

import csv
import datetime as dt
import gzip
import io
import random
import unicodedata

import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import hornbeam
from hornbeam._cli.dataset import load_dataset
from hornbeam._cli.options import TrainingOptions
from hornbeam._files import delimited
from hornbeam._files.header import Expected
from hornbeam._files.messages import UserError
from hornbeam._files.opening import open_table
from hornbeam._files.options import FileOptions

COLUMNS = {
    "price": [1234.5, -0.25, None, 12.0] * 3,
    "城市": ["北京", "NA", "None", None] * 3,
    "day": [dt.date(2024, 3, 1), dt.date(2023, 12, 25), None, dt.date(2024, 1, 2)] * 3,
    "member": [True, False, None, True] * 3,
    "y": ["a", "b", "a", "b"] * 3,
}
BODY = (
    "1234.5,北京,2024-03-01,true,a\n-0.25,NA,2023-12-25,false,b\n,None,,,a\n12,,2024-01-02,true,b\n"
)
CLEAN = "price,城市,day,member,y\n" + BODY * 3
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def load(tmp_path):
    def load(content, training=None, **file_options):
        path = tmp_path / "data"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        options = TrainingOptions("y", **training or {})
        return load_dataset(str(path), FileOptions(**file_options), options)

    return load


def as_columns(data):
    return data.X.to_pydict() | {"y": data.y.to_pylist()}


def column(load, cells, training=None, **file_options):
    """How one column of these cells is read from a file with tabs."""
    lines = [f"{cell}\t{'ab'[at % 2]}\tk\n" for at, cell in enumerate(cells * 2)]
    data = load("x\ty\tother\n" + "".join(lines), training, **file_options)
    return data.X["x"].to_pylist()[: len(cells)]


def with_dates(first, second, third):
    text = CLEAN.replace("2024-03-01", first).replace("2023-12-25", second)
    return text.replace("2024-01-02", third)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def parquet(columns):
    pq.write_table(pa.table(columns), content := io.BytesIO())
    return content.getvalue()


def polars_parquet(columns):
    types = {"price": pl.Decimal(8, 2), "城市": pl.Categorical, "y": pl.Enum(["b", "a", "c"])}
    pl.DataFrame(columns).cast(types).write_parquet(content := io.BytesIO())
    return content.getvalue()


ROWS = [list(COLUMNS), *zip(*COLUMNS.values(), strict=True)]
SAME = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": CLEAN.replace("a\n", "a\n\n  \n,,,,\n"),
    "title": "Sales, by town\n\n" + CLEAN,
    "padded details": "Report,,,,\nTarget,y,,,\n,,,,\n" + CLEAN,
    "group names": "money,place,,,\n" + CLEAN,
    "sep line": "sep=|\n" + CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " , ").replace("\n", "\u3000\n"),
    "spaces around quotes": CLEAN.replace("北京", ' "北京" '),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter in rows only": CLEAN.replace("a\n", "a,\n"),
    "leading delimiter": "," + CLEAN.replace("\n", "\n,").rstrip(","),
    "totals": CLEAN + "Total,,,,9\n",
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.50"'),
    "money": CLEAN.replace("1234.5", '"$1,234.50"').replace("-0.25", "($0.25)"),
    "other minus and digits": CLEAN.replace("-0.25", "−０.２５"),
    "marks for blanks": CLEAN.replace(",None,,,", "?,None,NA,N/A,"),
    "capital booleans": CLEAN.replace("true", "TRUE").replace("false", "False"),
    "day first": with_dates("01/03/2024", "25/12/2023", "2/1/2024"),
    "month first": with_dates("3/1/2024", "12/25/2023", "1/2/2024"),
    "dots": with_dates("01.03.2024", "25.12.2023", "2.1.2024"),
    "month names": with_dates("1 Mar 2024", '"December 25th, 2023"', "2-Jan-24"),
    "eastern dates": with_dates("2024年3月1日", "2023. 12. 25.", "2024년 1월 2일"),
    "midnight": with_dates("2024/3/1 0:00", "2023-12-25T00:00:00", "2024-01-02 12:00 AM"),
    "parquet": parquet(COLUMNS),
    "parquet from Polars": polars_parquet(COLUMNS),
    "workbook": workbook(data=ROWS),
    "workbook with notes": workbook(
        notes=[["Read me"]], data=[[], [None, "Sales"], *([None, *row] for row in ROWS)]
    ),
}


@pytest.mark.parametrize("variant", SAME)
def test_same_table_as_the_clean_file(load, variant):
    assert as_columns(load(SAME[variant])) == COLUMNS


@pytest.mark.parametrize(
    ("content", "message", "remedy"),
    [
        (CLEAN.encode("gbk"), "--encoding", {"encoding": "gbk"}),
        (CLEAN.encode("cp949"), "--encoding", {"encoding": "cp949"}),
        (CLEAN.replace(",", "^"), "no column 'y'", {"delimiter": "^"}),
        (CLEAN + "Source: survey\n", "Row 14 has 1 cell.*--skip-row 14", {"skip_row": (14,)}),
        (CLEAN.replace("y\n", "y\nEUR,,,,\n"), "row 2 has 'EUR'", {"skip_row": (2,)}),
        (CLEAN.replace("\n,", "\nunknown,", 1), "--missing 'unknown'", {"missing": ("unknown",)}),
        (workbook(old=ROWS[:5], new=ROWS), "'old', 'new'.*--sheet", {"sheet": "new"}),
    ],
    ids=range(7),
)
def test_an_option_settles_it(load, content, message, remedy):
    with pytest.raises(UserError, match=message):
        load(content)
    assert as_columns(load(content, **remedy)) == COLUMNS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("x,y\n", "no rows"),
        ("x,x,y\n1,2,a\n", "More than one column is named 'x'"),
        ("x,y\n1,a\n2,b,c\n", "Row 3 has 3 cell"),
        ('x,y\n1,"a\n2,b\n3,a\n', "Row 2 opens a quotation mark"),
        ("x,y\n" + "1,a\n" * 99 + '1,"a\n2,b\n3,"a"\n', "Row 101 opens a quotation mark"),
        ("x,y\n1,\n2,\n", "blank in every row"),
        ("x,y\n1,a\n2,a\n", "'a' in every row"),
        ("x,yy\n1,a\n", "Did you mean 'yy'"),
        (gzip.compress(CLEAN.encode())[:-20], "cut short"),
        (workbook(data=ROWS)[:200], "not a workbook"),
    ],
    ids=range(11),
)
def test_bad_files(load, content, message):
    with pytest.raises(UserError, match=message):
        load(content)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["12,34,567.5", "1'000"], [1234567.5, 1000]),
        (["5-", "+1e3"], [-5, 1000]),
        (["12.5%", "7 %"], [0.125, 0.07]),
        (["￥6,060", "￥18,250"], [6060, 18250]),
        (["1,462원", "2,000원", "900원"], [1462, 2000, 900]),
        (["£1,5", "£1,234"], [1.5, 1.234]),
        (["1 kg", "2 kg", "3.5kg", "4 kg", "-5 kg"], [1, 2, 3.5, 4, -5]),
        (["007", "12"], ["007", "12"]),
        (["12345678901234567", "12345678901234568"], ["12345678901234567", "12345678901234568"]),
        (["2", "3", "5more"], ["2", "3", "5more"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["10-19", "20-29"], ["10-19", "20-29"]),
        (["NA", "None"], ["NA", "None"]),
        (["New\u00a0York", "New York"], ["New York", "New York"]),
        (["é", unicodedata.normalize("NFD", "é")], ["é", "é"]),
        (["2024-03-01 3:05:09.5 PM"], [dt.datetime(2024, 3, 1, 15, 5, 9, 500_000)]),
        (["2024-03-01T09:00+05:30"], [dt.datetime(2024, 3, 1, 3, 30, tzinfo=dt.UTC)]),
    ],
)
def test_cells(load, cells, expected):
    assert column(load, cells) == expected


@pytest.mark.parametrize(
    ("cells", "remedy", "expected"),
    [
        (["1,234", "12"], {"decimal": ","}, [1.234, 12]),
        (["1,234", "12"], {"decimal": "."}, [1234, 12]),
        (["01/02/2024"], {"date_order": "dmy"}, [dt.date(2024, 2, 1)]),
        (["24/02/01"], {"date_order": "ymd"}, [dt.date(2024, 2, 1)]),
    ],
)
def test_ambiguous_cells_are_not_guessed(load, cells, remedy, expected):
    option = next(iter(remedy)).replace("_", "-")
    with pytest.raises(UserError, match=f"'x' is ambiguous: row 2 has .*--{option}"):
        column(load, cells)
    assert column(load, cells, **remedy) == expected


@pytest.mark.parametrize("name", ["收入", "소득"])
def test_commas_stand_between_thousands_under_a_chinese_or_korean_name(load, name):
    assert load(f'{name},y\n"6,060",a\n12,b\n').X[name].to_pylist() == [6060, 12]


@pytest.mark.parametrize(
    "ending", ["", " 00:00", "T23:59:01", " 10:00:00.25", "T00:00Z", "T09:00+09:00"]
)
def test_iso_dates_are_read_as_any_others(load, ending):
    cells = [f"2024-03-01{ending}", "NA", f"1969-12-31{ending}"]
    assert column(load, cells) == column(load, [cell.replace("-", "/") for cell in cells])


def test_a_merged_cell_stands_for_each_of_its_rows(load):
    book = openpyxl.Workbook()
    for row in [[], [None, "region", "y"], [None, "north", 1], [None, None, 2], [None, None, 3]]:
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.save(content := io.BytesIO())
    assert load(content.getvalue()).X.to_pydict() == {"region": ["north", "north", None]}


@pytest.mark.parametrize("decimal", [None, ","])
def test_stored_numbers_and_typed_ones_in_a_workbook_each_keep_their_mark(load, decimal):
    rows = [["a", "b", "c", "y"], [1.234, "0,5", "1.234", "u"], [2.125, "1,5", "12", "v"]]
    data = load(workbook(data=rows), decimal=decimal)
    assert data.X.to_pydict() == {"a": [1.234, 2.125], "b": [0.5, 1.5], "c": [1234, 12]}


def test_stored_numbers_do_not_settle_typed_ones(load):
    with pytest.raises(UserError, match="'b' is ambiguous"):
        load(workbook(data=[["a", "b", "y"], [0.5, "1,234", "u"], [1.5, "12", "v"]]))


def test_missing_applies_to_typed_columns(load):
    columns = {"n": [-1, 2], "c": pa.array(["u", "?"]).dictionary_encode(), "y": ["a", "b"]}
    data = load(parquet(columns), missing=("-1", "?"))
    assert data.X.to_pydict() == {"n": [None, 2], "c": ["u", None]}


def test_one_column_settles_another(load):
    data = load("a;b;y\n1.234;0,5;u\n2.000;1,5;v\n")
    assert data.X.to_pydict() == {"a": [1234, 2000], "b": [0.5, 1.5]}
    with pytest.raises(UserError, match="--decimal"):
        load("a;y\n1.234;u\n2.000;v\n")


@pytest.mark.parametrize(
    ("cells", "stray"),
    [
        (["2007"] * 30 + ["about 2007"], "about 2007"),
        (["1.5", "2.5", "3,5"], "3,5"),
        (["2024-01-05", "2024-01-06", "2024-02-30"], "2024-02-30"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "01/15/2024"),
        (["2024-01-05 10:00", "2024-01-05 11:00", "2024-01-05 10:00Z"], "2024-01-05 10:00Z"),
    ],
)
def test_a_slip_does_not_retype_a_column(load, cells, stray):
    with pytest.raises(UserError, match=f"row {len(cells) + 1} has '{stray}'.*--categorical x"):
        column(load, cells)
    assert column(load, cells, {"categorical": ("x",)}) == cells


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        (["1", "None"], "Read 'None' as blank in 2 cells of 'x'"),
        (["red", "NA"], "'NA' is a category in 'x'"),
        (["Red", "red"], "both 'Red' and 'red'"),
        (["007", "12"], "as categories, not numbers, because row 2 has '007'"),
    ],
)
def test_surprising_choices_are_noted(load, capsys, cells, note):
    column(load, cells)
    assert note in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "step", "is_id"),
    [("customer", 1, True), ("order no", 7, True), ("year", 1, False), ("paid", 7, False)],
)
def test_whole_numbers_that_all_differ(load, name, step, is_id):
    lines = [f"{1950 + step * n},1,{n % 2}\n" for n in range(40)]
    assert (name in load(f"{name},other,y\n" + "".join(lines)).left_out) == is_id


def test_what_is_left_out_is_said_and_can_be_kept(load, capsys):
    lines = [f"{n},{n},Person {n},,{n * 7},{n % 2 if n else ''}\n" for n in range(40)]
    content = ",PassengerId,name,empty,price,y\n" + "".join(lines)
    data = load(content)
    assert list(data.left_out) == ["column 1", "PassengerId", "name", "empty"]
    assert (data.X.column_names, data.n_without_target) == (["price"], 1)
    notes = capsys.readouterr().err
    assert all(f"Left out '{name}'" in notes for name in data.left_out)
    assert "1 row with no 'y'; the first is row 2" in notes
    kept = load(
        content, {"categorical": ("name",), "numeric": ("passengerid",), "drop": ("price",)}
    )
    assert kept.X.column_names == ["PassengerId", "name"]


@pytest.mark.parametrize(
    ("targets", "training", "task"),
    [
        (["0", "1"], {}, "classification"),
        (["TRUE", "FALSE"], {}, "classification"),
        (["0.5", "1"], {}, "regression"),
        (range(30), {}, "regression"),
        (range(30), {"model": "c45"}, "classification"),
        (["0", "1"], {"task": "regression"}, "regression"),
        (["0.5", "1"], {"task": "classification"}, "classification"),
    ],
)
def test_task(load, targets, training, task):
    assert load("x,y\n" + "".join(f"1,{y}\n" for y in targets) * 5, training).task == task


@pytest.mark.parametrize("seed", range(20))
def test_blocks_read_as_the_csv_module_does(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(delimited, "_BLOCK_LETTERS", rng.choice([1, 30, 200]))
    words = ["a", "", "1.5", "NA", "서울"] * 20 + ['6" pipe', "a,b", "two\nlines", '"a" ,b']
    rows = [rng.choices(words, k=3) for _ in range(300)]
    path = tmp_path / "data.csv"
    numbers, line = [], 2
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["x", "y", "z"])
        for row in rows:
            writer.writerow(row)
            numbers.append(line)
            gap = rng.random() < 0.02
            file.write("\n" * gap)
            line += 1 + gap + "".join(row).count("\n")
    skipped = [numbers.pop(at) for at in (250, 100, 5) if rows.pop(at)]
    with open_table(str(path), FileOptions(skip_row=tuple(skipped)), Expected(["y"])) as table:
        batches = list(table.batches)
    assert [list(row.values()) for batch in batches for row in batch.table.to_pylist()] == rows
    assert [number for batch in batches for number in batch.numbers] == numbers


@pytest.mark.parametrize(
    "text",
    [
        "Ann,Paris\nBo,Rome\nCy,Oslo\n",
        "张三,北京\n李四,上海\n王五,上海\n赵六,广州\n",
        "fog,cold,12\n" + "sun,hot,3\nsun,hot,4\n" * 2,
    ],
)
def test_a_first_row_that_could_be_data_is_not_taken_for_names(tmp_path, text):
    path = tmp_path / "words.csv"
    path.write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=r"Row 1 .* data.*no_header=True.*header_row=1"):
        hornbeam.read_table(path)
    assert len(hornbeam.read_table(path, no_header=True)) == text.count("\n")
    assert len(hornbeam.read_table(path, header_row=1)) == text.count("\n") - 1


def test_names_over_nothing_but_words_are_noted(tmp_path, caplog):
    path = tmp_path / "words.csv"
    path.write_text("fog,cold\n" + "sun,hot\nrain,mild\n" * 10)
    assert hornbeam.read_table(path, header_row=1).column_names == ["fog", "cold"]
    assert not caplog.text
    hornbeam.read_table(path)
    assert "Took 'fog', 'cold' for column names. If they are data, pass no_header" in caplog.text
