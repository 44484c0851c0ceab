"""The files that courses hand out, and files that once were refused or lost rows."""

import datetime as dt
import io
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io.arff
import xlsxwriter

ARFF = """% A comment, before the relation

@RELATION 'the weather'
@attribute 'the outlook' {sunny, 'light rain', "it's 50% wet", '?'}
@Attribute 温度\treal % in °C
@attribute code{0,1}
@attribute note string
@attribute day date "dd/MM/yyyy"
@attribute at date
@data
sunny,1.5,1,007,01/02/2024,2024-02-01T10:30:00
% between rows
'light rain', ? , 0, 'a \\'b\\',\\nc', ?, ?  % after a row

"it's 50% wet"\t-2e3\t1\t?\t31/12/1999\t'2000-01-01T00:00:01'
{0 '?', 3 x}
{1 4, 2 ?}
"""


def test_arff_keeps_its_declared_types(read):
    assert read(ARFF) == {
        "the outlook": ["sunny", "light rain", "it's 50% wet", "?", "sunny"],
        "温度": [1.5, None, -2000, 0, 4],
        "code": ["1", "0", "1", "0", None],
        "note": ["007", "a 'b',\nc", None, "x", None],
        "day": [dt.date(2024, 2, 1), None, dt.date(1999, 12, 31), None, None],
        "at": [dt.datetime(2024, 2, 1, 10, 30), None, dt.datetime(2000, 1, 1, 0, 0, 1), None, None],
    }
    assert read(ARFF, numeric="code", missing="1.5")["code"] == [1, 0, 1, 0, None]


def test_arff_is_read_as_scipy_reads_it(read):
    rng = np.random.default_rng(0)
    rows = zip(rng.normal(size=200), rng.choice(["a", "'b c'"], 200), strict=True)
    text = "@relation r\n@attribute x numeric\n@attribute k {a,'b c'}\n@data\n"
    text += "1,'b c'\n" + "".join(f"{x},{k}\n" for x, k in rows)
    expected, _ = scipy.io.arff.loadarff(io.StringIO(text))
    assert read(text) == {"x": list(expected["x"]), "k": [k.decode() for k in expected["k"]]}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("sunny,1.5", "Sunny,1.5", "declared as one of 'sunny'.*row 11 has 'Sunny'"),
        ("1.5", "warm", "declared as numeric, but row 11"),
        ("01/02/2024", "2024-02-01", "a date like 'dd/MM/yyyy'"),
        (",007", "", "Row 11 has 5 value"),
        (",007", ",'007", "Row 11 opens a quotation"),
        ("10:30:00", "10:30:00,{2}", "Row 11 ends in a weight"),
        ("{1 4", "{6 4", "positions from 0 to 5"),
        ("note string", "note relational", "the type 'relational'"),
        (ARFF[ARFF.index("@data") :], "", "no @data"),
    ],
    ids=range(9),
)
def test_bad_arff(read, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(ARFF.replace(old, new))


TOWNS = {"town": ["Oslo", "New York", "서울"], "area": [1.5, 20.25, 3], "n": [1, 22, None]}


@pytest.mark.parametrize(
    "text",
    [
        'town area n\nOslo 1.5 1\n"New York" 20.25 22\n서울 3 NA\n',
        "  town       area    n\n  Oslo       1.5     1\n\n  New York  20.25   22\n  서울  3  ?\n",
        'Three towns of the world\ntown area n\nOslo 1.5 1\n"New York" 20.25 22\n서울 3 NA\n',
        '# town area n\nOslo 1.5 1\n"New York" 20.25 22\n서울 3 ?\n',
        'town  area n\nOslo  1,5 1\n"New York"  20,25 22\n서울  3,0 NA\n',
    ],
    ids=range(5),
)
def test_columns_aligned_by_spaces(read, text):
    assert read(text) == TOWNS


def test_a_printed_frame_has_no_name_over_its_index(read):
    frame = pd.DataFrame({"a": [1.5, 2.5, 10], "b": ["x", "y", "x"], "c": [1, 2, 3]})
    assert read(frame.to_string()) == {"column 1": [0, 1, 2]} | frame.to_dict("list")


def test_a_tab_before_the_last_aligned_column(read):
    text = '18.0   8   307.0  1\t"chevrolet malibu"\n15.0   8   ?      1\t"buick"\n'
    found = list(read(text, no_header=True).values())
    assert found == [[18, 15], [8, 8], [307, None], [1, 1], ["chevrolet malibu", "buick"]]


@pytest.mark.parametrize(
    "text",
    [
        "town\nNew York\nSan Jose\nLa Paz\n",
        "a b,c\nd e,f\ng h,i\n",
        "town\nRio de Janeiro\nSalt Lake City\n",
    ],
)
def test_spaces_inside_cells_part_nothing(read, text):
    assert read(text, header_row=1) == pd.read_csv(io.StringIO(text)).to_dict("list")


def ods_row(*cells, times=1):
    start = f'<table:table-row table:number-rows-repeated="{times}">'
    return f"{start}{''.join(cells)}</table:table-row>"


def ods_cell(value, kind="string", attribute="string-value", height=1, times=1):
    return (
        f'<table:table-cell office:value-type="{kind}" office:{attribute}="{value}" '
        f'table:number-rows-spanned="{height}" table:number-columns-repeated="{times}"/>'
    )


def ods(**sheets):
    tables = (f'<table:table table:name="{n}">{rows}</table:table>' for n, rows in sheets.items())
    with zipfile.ZipFile(content := io.BytesIO(), "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr("content.xml", f"<office:body>{''.join(tables)}</office:body>")
    return content.getvalue()


def test_ods(read):
    rows = ods_row(*map(ods_cell, "ab"))
    rows += ods_row(ods_cell(1.5, "float", "value"), ods_cell("2024-03-01", "date", "date-value"))
    assert read(ods(s=rows)) == {"a": [1.5], "b": [dt.date(2024, 3, 1)]}


def test_merged_cells_in_ods(read):
    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    covered, empty = "<table:covered-table-cell/>", "<table:table-cell/>"
    rows = ods_row(margin, times=3) + ods_row(margin, *map(ods_cell, "abc"))
    rows += ods_row(margin, ods_cell("p", height=3, times=2), ods_cell("u"))
    rows += ods_row(margin, covered, covered, ods_cell("v"), times=2)
    rows += ods_row(margin, ods_cell("q", height=2), empty, ods_cell("w"))
    rows += ods_row(margin, covered, ods_cell("r", height=2), ods_cell("x"))
    rows += ods_row(margin, empty, covered, ods_cell("y"))
    content = ods(other=ods_row(ods_cell("z", height=20, times=9)), s=rows)
    expected = {"a": [*"pppqq", None], "b": [*"ppp", None, *"rr"], "c": list("uvvwxy")}
    assert read(content, sheet="s") == expected
    with pytest.raises(ValueError, match="damaged"):
        read(ods(s=rows.replace('spanned="3"', 'spanned="many"')))


def test_a_far_cell_on_another_sheet(read):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        notes = book.add_worksheet("notes")
        notes.write(0, 0, "near")
        notes.write(1_048_575, 16_383, "far")
        book.add_worksheet("data").write_column(0, 0, ["a", 1, None, 2])
    assert read(content.getvalue()) == {"a": [1, None, 2]}
    with pytest.raises(ValueError, match=r"Sheet 'notes' cannot be read.*stray cell"):
        read(content.getvalue(), sheet="notes")


def test_parquet_views_and_a_header_that_starts_like_parquet(read):
    pq.write_table(pa.table({"a": pa.array(["u", "v"], pa.string_view())}), file := io.BytesIO())
    assert read(file.getvalue()) == {"a": ["u", "v"]}
    for cell, kind in (["u"], pa.list_), ({"k": "u"}, lambda view: pa.struct({"k": view})):
        nested = pa.array([cell, cell], kind(pa.string_view()))
        pq.write_table(pa.table({"a": nested}), other := io.BytesIO())
        assert read(other.getvalue(), skip_row=2) == {"a": [cell]}
    with pytest.raises(ValueError, match="Parquet file is damaged or cut short"):
        read(file.getvalue()[:-9])
    assert read("PAR1,PAR2\n1,2\n") == {"PAR1": [1], "PAR2": [2]}


@pytest.mark.parametrize("delimiter", "\t,;")
@pytest.mark.parametrize(("first", "last"), [(3, 104), (70, 171), (5, 6)])
def test_stray_quotes_swallow_no_rows(read, delimiter, first, last):
    names = ["pipe"] * 177
    names[first], names[last] = '"big', 'pipe 6"'
    text = "n,name,k\n" + "".join(f"{n},{name},u\n" for n, name in enumerate(names))
    text = text.replace(",", delimiter)
    with pytest.raises(ValueError, match=f"Row {first + 2} .* row {last + 2}.*quotes=False"):
        read(text)
    assert read(text, quotes=False)["name"] == names
    assert len(read(text, quotes=True)["name"]) == 177 - (last - first)


@pytest.mark.parametrize("cell", ["12 Main St, Apt 4\nSpringfield, IL", "two\nlines", "end\n"])
def test_a_cell_of_several_lines_is_one_cell(read, cell):
    assert read(f'n,address,k\n1,"{cell}",u\n')["address"] == [cell.strip()]


@pytest.mark.parametrize(
    "text",
    [
        "6,148,33.6,yes\n1,85,26.6,no\n8,183,23.3,yes\n",
        "sunny,hot,no\nsunny,mild,no\nrainy,hot,yes\n",
        "1,2,3\n4,5,6\n",
        "2024-01-05,?,Ann\n2024-01-06,3,Bob\n",
        "5.1 3.5 1.4\n4.9 3.0 1.4\n",
    ],
)
def test_a_row_of_data_is_never_the_names(read, text):
    with pytest.raises(ValueError, match=r"Row 1 looks like data.*no_header=True.*header_row=1"):
        read(text)
    columns = read(text, no_header=True)
    assert list(columns)[:2] == ["column 1", "column 2"]
    assert len(columns["column 1"]) == text.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        "0,1,2\n5.1,3.5,1.4\n4.9,3.0,1.4\n",
        "country,2019,2020,2021\nPeru,1,2,3\nChad,4,5,6\n",
        "id,2024-01-01,2024-02-01\n1,2,3\n2,5,6\n",
        "length,spam\n1,spam\n2,ham\n",
    ],
)
def test_names_may_look_like_values(read, text):
    assert list(read(text)) == text.partition("\n")[0].split(",")


MARCH = dt.date(2024, 3, 1)
AFTERNOON = dt.datetime(2024, 3, 1, 15, 5)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["8:30", "18:05:09", "-"], [dt.time(8, 30), dt.time(18, 5, 9), None]),
        (
            ["12:00 AM", "3 pm", "오후 1:05", "9时5分"],
            [*map(dt.time, [0, 15, 13, 9], [0, 0, 5, 5])],
        ),
        (["30:15", "2:00"], [dt.timedelta(hours=30.25), dt.timedelta(hours=2)]),
        (["2024-03", "Mar 2024", "2024年3月", "03/2024", "2024년 3월"], [MARCH] * 5),
        (["2024Q1", "Q3 2024"], [dt.date(2024, 1, 1), dt.date(2024, 7, 1)]),
        (["01MAR2024", "2024-03-01 (금)", "2024年3月1日 星期五"], [MARCH] * 3),
        (["Fri Mar  1 15:05:00 2024", "2024年3月1日15时05分", "01MAR2024:15:05"], [AFTERNOON] * 3),
        (["2011-12", "2012-13"], None),
        (["09:00-10:00", "10:00-11:00"], None),
        (["16:9", "4:3", "16:10"], None),
    ],
)
def test_times_and_dates_are_ordered(read, cells, expected):
    assert read("x\tn\n" + "".join(f"{cell}\t1\n" for cell in cells))["x"] == (expected or cells)


def test_python_gets_messages_in_its_own_terms(read, caplog):
    with pytest.raises(ValueError, match=r"Pass decimal='\.' for 1234.0 or decimal=',' for 1.234"):
        read('x\n"1,234"\n')
    with pytest.raises(ValueError, match=r"missing='\?\?'.*skip_row=8.*pass categorical='x'\.$"):
        read("x\n" + "1\n" * 6 + "??\n")
    with pytest.raises(ValueError, match="date_order must be one of"):
        read("x\n1\n", date_order="dym")
    assert read("x\n12%\n") == {"x": [0.12]}
    assert "12% is 0.12" in caplog.text


def test_a_title_with_as_many_words_as_each_row(read):
    rows = "".join(f"New York,2024-03-0{day} 10:00,{day},a\n" for day in range(1, 10)) * 2
    table = read("Exported: by Ann\ntown,at,n,kind\n" + rows)
    assert table["n"] == [*range(1, 10)] * 2
