"""Every row in is a row out, with its cells as they came and the answer that Python gives."""

import csv
import datetime as dt
import io
import json
import os
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import hornbeam as hb


def fit(cli, content, options="-t y"):
    Path("train").write_bytes(content.encode() if isinstance(content, str) else content)
    return json.loads(cli(f"fit train --param ccp_alpha=0 -o m --json {options}").stdout)


def predict(cli, content, options=""):
    """The command's predictions, which Python must give too."""
    Path("new").write_bytes(content.encode() if isinstance(content, str) else content)
    answers = [
        row["prediction"] for row in json.loads(cli(f"predict m new --json {options}").stdout)
    ]
    model = hb.load("m")
    if not options and hasattr(model, "feature_names_in_"):
        assert model.predict(hb.read_table("new", model=model)).tolist() == answers
    return answers


def parquet(**columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


def workbook(*rows):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return file.getvalue()


def sheet_rows(name):
    return list(openpyxl.load_workbook(name, data_only=True).active.values)


BARE = "a,1,10.5\nb,2,20.5\nc,3,30.5\n" * 4


def test_a_file_with_no_header(cli):
    for target in ("2", "b", "20.5"):
        assert "--no-header" in cli(f"fit - -t {target}", True, BARE).stderr
    assert "no column '2'" in cli("fit - -t 2", True, "y,n,x\n" + BARE).stderr
    summary = fit(cli, BARE, "--no-header -t 1 --drop 2")
    assert (summary["rows"], summary["target"]) == (12, "column 1")
    # As in training, without the target, just the model's column, and below names.
    for text in ("a,1,9\n,2,31\n", "1,9\n2,31\n", "9\n31\n", "n,x\n1,9\n2,31\n"):
        assert predict(cli, text) == ["a", "c"]
    assert predict(cli, "column 3,other\n9,1\n31,1\n") == ["a", "c"]
    assert "3 or 2 or 1 columns" in cli("predict m -", True, "1,2,3,4\n").stderr


def test_bare_rows_for_a_model_with_names(cli):
    fit(cli, "y,n,x\n" + BARE)
    assert "--no-header" in cli("predict m -", True, "1,10\n3,31\n").stderr
    assert predict(cli, "1,10\n3,31\n", "--no-header") == ["a", "c"]


def test_bare_rows_for_a_model_with_no_names(cli):
    hb.save(hb.DecisionTreeClassifier().fit([[1, 2], [3, 4], [5, 6]], list("abc")), "m")
    for above in ("", "u,v\n", "Three rows\n"):
        assert predict(cli, above + "1,2\n3,4\n5,6\n") == ["a", "b", "c"]
    assert "--header-row 1" in cli("predict m -", True, "0,1\n3,4\n").stderr
    hb.save(hb.DecisionTreeClassifier().fit([["u", "x"], ["v", "x"]], [0, 1]), "m")
    assert predict(cli, "u,x\nv,x\n") == predict(cli, "one,two\nu,x\nv,x\n") == [0, 1]


def test_a_first_row_of_new_categories_is_not_lost(cli):
    known, new = "wings,air,bird\nfins,water,fish\n" * 6, "fur,land,mammal\n"
    assert "pass --no-header" in cli("fit - -t 3", True, new + known).stderr
    fit(cli, known, "--no-header -t 3")
    for command in ("predict", "score"):
        assert "--no-header" in cli(f"{command} m -", True, new + known).stderr
    assert len(predict(cli, new + known, "--no-header")) == 13
    assert len(predict(cli, new + known, "--header-row 1")) == 12
    assert predict(cli, "column 1,column 2\nfins,water\n") == ["fish"]
    hb.save(hb.DecisionTreeClassifier().fit([["u", "x"], ["v", "x"]], [0, 1]), "m")
    assert "Took 'w', 'z' for column names" in cli("predict m -", stdin="w,z\nu,x\n").stderr


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_durations_keep_their_unit_in_csv(cli, unit):
    waits = [dt.timedelta(hours=37, minutes=15), dt.timedelta(seconds=-1.05), None]
    fit(cli, parquet(wait=pa.array(waits * 3, pa.duration(unit)), y=[*"abc"] * 3))
    written = cli("predict m train").stdout
    assert written.splitlines()[1:4] == ["37:15:00,a,a", "-0:00:01.05,b,b", ",c,c"]
    assert predict(cli, written.replace("prediction", "before")) == [*"abc"] * 3


def test_arff_in_and_a_table_out(cli):
    head = (
        "@relation r\n@attribute k {1,2,3}\n@attribute w {TRUE,FALSE}\n@attribute y {0,1}\n@data\n"
    )
    summary = fit(cli, head + "1,TRUE,0\n2,TRUE,1\n3,TRUE,0\n2,FALSE,0\n" * 3)
    assert summary["columns"] == {"k": "category", "w": "category"}
    assert predict(cli, head + "2,TRUE,?\n3,TRUE,?\n") == ["1", "0"]
    assert predict(cli, workbook(["k", "w"], [2, True], [2, False])) == ["1", "0"]


@pytest.mark.parametrize("options", ["", "--task classification", "--categorical y"])
def test_labels_that_are_equal_as_numbers_stay_apart(cli, options):
    fit(cli, "x,y\n" + "1,250.1\n2,250.10\n3,401\n" * 3, f"-t y {options}")
    assert predict(cli, "x\n1\n2\n3\n") == ["250.1", "250.10", "401"]


def test_a_bare_number_is_no_percentage(cli):
    fit(cli, "rate,y\n" + "5%,low\n50%,high\n" * 3)
    assert predict(cli, "rate\n5%\n") == ["low"]
    for content in (b"rate\n5\n", b"rate\n0.5\n", parquet(rate=[5]), workbook(["rate"], [5])):
        assert "'rate' held percentages" in cli("predict m -", True, content).stderr
    for content in (parquet(rate=[0.05, 0.5]), workbook(["rate"], [0.05], [0.5])):
        assert predict(cli, content) == ["low", "high"]


def test_categories_that_differ_only_in_spaces(cli):
    cells = ["a", "a ", " a", " ", "", "b "]
    hb.save(hb.DecisionTreeClassifier().fit(pd.DataFrame({"k": cells}), range(6)), "m")
    text = "k,n\n" + "".join(f"{cell},1\n" for cell in [*cells, "b"])
    assert predict(cli, text) == predict(cli, parquet(k=[*cells, "b"])) == [0, 1, 2, 3, 4, 5, 5]


def test_times_of_day_are_ordered(cli):
    text = "at,y\n" + "".join(f"{h}:{m:02},{'ab'[h >= 18]}\n" for h in range(24) for m in (0, 20))
    assert fit(cli, text)["columns"] == {"at": "time"}
    assert predict(cli, "at\n8:45 PM\n03:05\n") == ["b", "a"]
    book = openpyxl.Workbook()
    book.active.append(["at", "y"])
    for hour in range(24):
        book.active.append([dt.time(hour, 15), "ab"[hour >= 18]])
    book.save(file := io.BytesIO())
    assert fit(cli, file.getvalue())["columns"] == {"at": "time"}


def test_the_encoding_and_the_delimiter_are_remembered(cli):
    fit(
        cli,
        ("城市^y\n" + "北京^a\n上海^b\n" * 3).encode("gbk"),
        "-t y --encoding gbk --delimiter ^",
    )
    for encoding in ("gbk", "utf-8", "utf-16"):
        assert predict(cli, "n^城市\n1^上海\n2^北京\n".encode(encoding)) == ["b", "a"]


def test_large_numbers(cli):
    fit(cli, "code,y\n" + "12345678901,12000000000.5\nx,1.2e10\n" * 3, "-t y --categorical code")
    assert predict(cli, parquet(code=[12345678901.0])) == [12000000000.5]
    cli("predict m train -o out.xlsx")
    assert sheet_rows("out.xlsx")[2][2] == 1.2e10
    assert cli("predict m train").stdout.splitlines()[2] == "x,1.2e10,12000000000"


@pytest.fixture
def model(cli):
    hb.save(hb.DecisionTreeClassifier().fit(pd.DataFrame({"x": [1, 2]}), ["+ve", "007"]), "m")


def test_spaces_pass_through(cli, model):
    output = cli("predict m -", stdin="x,code,other\n" + '2,  A1 , "q" \n' * 100).stdout
    assert output.splitlines()[1:] == ["2,  A1 ,q,007"] * 100


def test_guarded_cells_are_counted_and_can_be_kept(cli, model):
    text = "x,phone\n1,+1-555-0100\n2,+1-555-0100\n"
    assert "Put ' before 3 cells" in cli("predict m -", stdin=text).stderr
    result = cli("predict m - --no-guard", stdin=text)
    assert (result.stdout.splitlines()[1], result.stderr) == ("1,+1-555-0100,+ve", "")


def test_a_workbooks_cells_keep_their_types(cli, model):
    cells = [2, dt.datetime(2024, 3, 1), True, "00501", "12", "#DIV/0!", dt.time(8, 30), " a "]
    cells += [dt.datetime(2024, 3, 1, 10, 5), dt.timedelta(hours=30), 1 / 3]
    rows = [("x", *"abcdefghij"), tuple(cells), (None,) * 11, (1, *cells[:0:-1])]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("in.xlsx")
    cli("predict m in.xlsx -o out.xlsx")
    assert [row[:-1] for row in sheet_rows("out.xlsx")] == rows
    second = openpyxl.load_workbook("out.xlsx", data_only=True).active[2]
    assert "".join(cell.data_type for cell in second) == "ndbssedsddns"
    _, first, *_ = csv.reader(io.StringIO(cli("predict m in.xlsx").stdout))
    assert first[:8] == ["2", "2024-03-01", "True", "00501", "12", "#DIV/0!", "08:30:00", " a "]


def test_a_workbooks_types_reach_parquet_and_json(cli, model):
    day = dt.date(2024, 3, 1)
    content = workbook(["x", *"abcd"], [2, day, True, "007", 1.5], [2, None, False, "8", "few"])
    cli("predict m - -o out.parquet", stdin=content)
    first, second = pq.read_table("out.parquet").to_pylist()
    assert (list(first.values())[:5], second["a"]) == ([2, day, True, "007", "1.5"], None)
    first, _ = json.loads(cli("predict m - --json", stdin=content).stdout)
    assert list(first.values())[:5] == [2, "2024-03-01", True, "007", 1.5]


def test_text_becomes_a_number_in_a_sheet_only_if_nothing_is_lost(cli, model):
    text = "x,version,zip,n,long\n2.10,1.10,00501,0.30000000000000004,1234567890123456789\n"
    cli("predict m - -o out.xlsx", stdin=text + "2,1.1,10001,5.0,1\n")
    assert sheet_rows("out.xlsx")[1:] == [
        (2.1, "1.10", "00501", 0.1 + 0.2, "1234567890123456789", "007"),
        (2, "1.1", "10001", 5, "1", "007"),
    ]
    assert openpyxl.load_workbook("out.xlsx").active["A2"].number_format == "0.00"
    cli("predict m - -o out.xlsx", stdin="x;price\n1,5;1.234\n")
    assert sheet_rows("out.xlsx")[1][1] == "1.234"


def test_parquet_types_reach_a_sheet(cli, model):
    zoned = dt.datetime(2024, 3, 1, tzinfo=dt.UTC)
    cells = [2, "12", Decimal("1.50"), 2**60, dt.date(1850, 1, 1), zoned, False, [1]]
    columns = {name: [cell] for name, cell in zip("xabcdefg", cells, strict=True)}
    cli("predict m - -o out.xlsx", stdin=parquet(**columns))
    expected = (2, "12", 1.5, str(2**60), "1850-01-01", str(zoned), False, "[1]", "007")
    assert sheet_rows("out.xlsx")[1] == expected


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("name", ["o.xlsx", "o.csv", "o.csv.gz", "o.parquet", "o.json"])
def test_a_full_disk_is_one_line(cli, model, name):
    os.symlink("/dev/full", name)
    result = cli(f"predict m - -o {name}", True, "x\n" + "2\n" * 3000)
    assert result.stderr == "Error: No space left on device\n"


def test_a_sheet_may_pass_the_limit_of_a_plain_zip_file(cli, model, monkeypatch):
    monkeypatch.setattr("zipfile.ZIP64_LIMIT", 1000)
    cli("predict m - -o out.xlsx", stdin="x\n" + "2\n" * 100)
    assert len(sheet_rows("out.xlsx")) == 101


def test_a_format_that_is_only_read_is_not_faked(cli, model):
    assert ".xlsx" in cli("predict m - -o out.ods", True, "x\n1\n").stderr


def test_a_column_of_ids_alone_gets_no_hint_about_delimiters(cli):
    text = "name,y\n" + "".join(f"P{n},{n % 2}\n" for n in range(20))
    assert "--delimiter" not in cli("fit - -t y", True, text).stderr


@pytest.mark.parametrize(
    "cells",
    [("8:00", "9:30"), ("2024Q1", "2024Q2"), ("13/01/2024", "14/01/2024"), ("25:00", "1:00")],
)
def test_times_as_categories_and_as_classes(cli, cells):
    text = "x,y\n" + "".join(f"{cell},{cell}\n" for cell in cells) * 5
    Path("train").write_text(text)
    cli("fit train -t y --model id3 -o m")
    assert predict(cli, text) == list(cells) * 5
    assert json.loads(cli("score m train --json").stdout)["score"]["accuracy"] == 1


def test_scoring_a_file_with_no_header(cli):
    fit(cli, BARE, "--no-header -t 1")
    for text in (BARE, "y,n,x\n" + BARE):
        assert json.loads(cli("score m - --json", stdin=text).stdout)["score"]["accuracy"] == 1
    hb.save(hb.DecisionTreeClassifier().fit([[1, 10], [2, 20], [3, 30]], list("abc")), "m")
    for text, options in ((BARE, "-t 1 --no-header"), ("y,n,x\n" + BARE, "-t y")):
        summary = json.loads(cli(f"score m - --json {options}", stdin=text).stdout)
        assert summary["score"]["accuracy"] == 1


def test_names_that_are_numbers_are_found_again(cli):
    fit(cli, "7,3,y\n" + "1,5,a\n2,5,b\n" * 3)
    assert predict(cli, "3,7\n5,2\n") == ["b"]


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_typed_cells_in_json_are_as_python_spells_them(cli, unit):
    moments = [dt.datetime(2024, 3, 1), dt.datetime(2024, 3, 1, 0, 0, 10, 120_000 * (unit != "s"))]
    columns = {
        "at": pa.array([*moments, None] * 3, pa.timestamp(unit)),
        "day": pa.array([dt.date(2024, 3, 1), dt.date(812, 1, 2), None] * 3),
        "n": pa.array([1, -2, None] * 3, pa.int8()),
        "is": pa.array([True, False, None] * 3),
        "word": pa.array(["a", "北京", None] * 3).dictionary_encode(),
    }
    fit(cli, parquet(**columns, y=[*"abc"] * 3))
    rows = json.loads(cli("predict m train --json").stdout)
    cells = pa.table(columns | {"at": [*moments, None] * 3}).to_pylist()
    expected = json.loads(json.dumps(cells, default=str))
    assert [{name: row[name] for name in columns} for row in rows] == expected
