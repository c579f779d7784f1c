"""A file as people save it gives the table that a clean one gives."""

import datetime as dt
import gzip
import io
import warnings
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import fasttree as ft
from tests.conftest import ROOT

MELONS = (ROOT / "examples" / "watermelon.csv").read_text("utf-8")
HEADER, BODY = MELONS.split("\n", 1)
WEKA = Path("/usr/share/doc/weka/examples")


def read(content, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ft.Notice)
        return ft.read_table(
            io.BytesIO(content.encode() if isinstance(content, str) else content), **options
        )


def column(*cells, delimiter="\t", **options):
    text = "".join(f"{cell}{delimiter}w\n" for cell in cells)
    return read(f"x{delimiter}y\n{text}", **options)["x"].to_list()


SAVED = {
    "mark": MELONS.encode("utf-8-sig"),
    "gbk": MELONS.encode("gbk"),
    "utf-16": MELONS.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(MELONS.encode("gbk")),
    "crlf": MELONS.replace("\n", "\r\n"),
    "cr": MELONS.replace("\n", "\r"),
    "decimal commas": MELONS.replace(",", ";").replace(".", ","),
    "hint": "sep=;\n" + MELONS.replace(",", ";"),
    "title": "西瓜, 2024\n\n" + MELONS,
    "padded title": "西瓜,,,,,,,,,\n,,,,,,,,,\n" + MELONS,
    "empty rows": "\n" + MELONS.replace("\n", "\n\n,,,,,,,,,\n"),
    "spaces": MELONS.replace(",", " , ").replace("\n", "\xa0\n"),
    "a space after every label but the last": MELONS.replace("\n", " \n").rstrip(),
    "spaces before quotes": "\n".join(
        ", ".join(f'"{cell}"' for cell in line.split(",")) for line in MELONS.split()
    ),
    "trailing commas": MELONS.replace("\n", ",\n"),
    "trailing commas below": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "joined files": MELONS.replace("\n9,", f"\n{HEADER}\n9,"),
    "full-width digits": MELONS.replace("0.697", "\uff10\uff0e697"),
}


@pytest.mark.parametrize("way", SAVED)
def test_the_melons_saved_in_every_way(way):
    table = read(SAVED[way])
    assert_frame_equal(table, pl.read_csv(MELONS.encode()))
    assert ft.entropy(table["好瓜"]) == pytest.approx(0.997503, abs=1e-6)


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("gbk", "是"), ("gbk", "北京"), ("utf-8", "是"), ("cp1252", "Zürich"), ("cp1252", "café €")],
)
@pytest.mark.filterwarnings("ignore:Read as")
@pytest.mark.parametrize("n_rows", [3, 1_000_000])
def test_the_first_word_beyond_ascii_may_come_last(tmp_path, encoding, word, n_rows):
    path = tmp_path / "late [1].csv"
    path.write_bytes(("size,town\n" + "1.25,plain\n" * n_rows + f"2.5,{word}\n").encode(encoding))
    assert ft.read_table(path).row(-1) == (2.5, word)


def test_the_encoding_can_be_named():
    assert read("a,y\n1,Привет\n".encode("cp1251"), encoding="cp1251")["y"][0] == "Привет"
    with pytest.raises(ft.InputError, match=r"Line 2 of .* is not utf-8"):
        read("a,y\n1,é\n".encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12", "\u22123"], [1234.5, 12, -3]),
        (["1.234,5", "0,25"], [1234.5, 0.25]),
        (["1 234", "1'000'000", "12,34,567"], [1234, 1_000_000, 1_234_567]),
        (["$1,200.50", "($3.25)"], [1200.5, -3.25]),
        (["7%", "12.5 %"], [0.07, 0.125]),
        (["1.0", "2.0"], [1, 2]),
        (
            ["1.5", "?", "NA", "n/a", "", "#DIV/0!", "2e3"],
            [1.5, None, None, None, None, None, 2000],
        ),
        (["01000", "1000"], ["01000", "1000"]),
        ([str(2**70), str(2**70 + 1)], [2**70, 2**70 + 1]),
        (["None", "NA", "?", "", "some"], ["None", "NA", None, None, "some"]),
        (["2", "3", "4", "5more"], ["2", "3", "4", "5more"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["Yes", "yes", "Yes", "NO", "no", "no"], ["Yes"] * 3 + ["no"] * 3),
        (["good", "good", "\uff47\uff4f\uff4f\uff44"], ["good"] * 3),
        (["Y", "y", "N"], ["Y", "Y", "N"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["hid", "hId", "hed"], ["hid", "hId", "hed"]),
        (["A", "a", "B"], ["A", "a", "B"]),
        (["9:05", "1:30 PM"], [dt.time(9, 5), dt.time(13, 30)]),
        (
            ["2024-01-02", "2024-01-02 10:30"],
            [dt.datetime(2024, 1, 2), dt.datetime(2024, 1, 2, 10, 30)],
        ),
        (["2024-01-02T10:00:00.5+01:00"], [dt.datetime(2024, 1, 2, 9, 0, 0, 500_000, dt.UTC)]),
    ],
)
def test_cells_keep_their_meaning(cells, expected):
    found = column(*cells)
    assert found == expected
    assert all(
        isinstance(a, str) == isinstance(b, str) for a, b in zip(found, expected, strict=True)
    )


@pytest.mark.parametrize(
    "form",
    [
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%m/%d/%y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%a, %d %b %Y",
        "%Y年%m月%d日",
        "%Y-%m-%d 00:00:00",
    ],
)
def test_spellings_of_dates(form):
    days = [dt.date(2024, 1, 2), dt.date(1999, 9, 30)]
    assert column(*(day.strftime(form) for day in days)) == days


def test_doubt_is_settled_by_an_option_or_by_another_column():
    with pytest.raises(
        ft.InputError, match=r"'x' has dates such as '01/02/2024'.*--dates day-first"
    ):
        column("01/02/2024")
    assert column("01/02/2024", dates="day-first") == [dt.date(2024, 2, 1)]
    assert read("a,b\n01/02/2024,01/31/2024\n")["a"][0] == dt.date(2024, 1, 2)
    with pytest.raises(ft.InputError, match=r"'x' has numbers such as '1.234'.*--decimal"):
        column("1.234", delimiter=";")
    assert column("1.234", delimiter=";", decimal=",") == [1234]
    assert read("a;b\n1.234;0,5\n").row(0) == (1234, 0.5)


def test_one_word_among_numbers_is_named_with_its_line():
    cells = ["0", "1"] * 5000 + ["", "oops"]
    with pytest.raises(
        ft.InputError,
        match=r"'x' has 'oops' in line 10003.*--missing-value 'oops'.*--categorical 'x'",
    ):
        column(*cells)
    assert column(*cells, missing_value="oops")[-3:] == [1, None, None]
    assert column(*cells, categorical="x")[-3:] == ["1", None, "oops"]


@pytest.mark.parametrize("row", ["3,c", "3,c,C,extra"])
def test_a_ragged_row_is_named_by_its_line(row):
    text = f'n,a,y\n1,"two\nlines",A\n\n{row}\n4,d,\n'
    with pytest.raises(
        ft.InputError, match=r"Line 5 of .* has [24] cells, but the header has 3.*--ragged skip"
    ):
        read(text)
    assert read(text, ragged="skip")["n"].to_list() == [1, 4]
    with pytest.raises(ft.InputError, match="Line 3 of"):
        read(f"n,a,y\n1,a,A\n{row}\n")


def test_a_large_file_is_read_as_a_small_one_is(tmp_path):
    path, text = (
        tmp_path / "large.csv",
        "title\nx,code,y\n" + "0.5,10,a\nNA,11,b\n1.25,12,a\n" * 400_000,
    )
    path.write_text(text + "?,013,b\n")
    with pytest.warns(ft.Notice, match="The header is row 2|has a leading zero"):
        assert ft.read_table(path)[-3:].rows() == [
            (None, "11", "b"),
            (1.25, "12", "a"),
            (None, "013", "b"),
        ]


@pytest.mark.parametrize("header", ["x^2,y", "^a.*$,*,y", "2020,2021,y"])
def test_awkward_names(header):
    row = ",".join("1" for _ in header.split(","))
    assert read(f"{header}\n{row}\n{row}\n").columns == header.split(",")


def test_quotes_inside_cells():
    assert read('a,y\n5" nail,A\n"say ""hi"", go",B\n6" nail,C\n')["a"].to_list() == [
        '5" nail',
        'say "hi", go',
        '6" nail',
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        ("a,a,y\n1,2,A\n", "named 'a'"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "looks like data.*--header-row 0"),
        ('a,y\n1,"open\n2,b\n', "Line 2 opens a quote"),
        (gzip.compress(MELONS.encode())[:-9], "damaged gzip"),
        (b"PK\x03\x04 not a workbook", "damaged zip file or workbook"),
        (b"PAR1\0\0\0\0", "cannot be read as Parquet"),
        ("@relation r\n@attribute bag relational\n@data\n", "bag .* is relational"),
        ("@relation r\n@attribute a {x}\n@data\nz\n", "cannot be read as ARFF"),
    ],
)
def test_refusals_name_the_cause(content, message):
    with pytest.raises(ft.InputError, match=message):
        read(content)


def test_a_file_without_a_header():
    assert read("5.1,a\n4.9,b\n", header_row=0).to_dicts()[0] == {"column 1": 5.1, "column 2": "a"}


def test_parquet_keeps_its_types():
    table, file = (
        pl.DataFrame({"code": ["1", "2"], "x": pl.Series([0.5, None], dtype=pl.Float32)}),
        io.BytesIO(),
    )
    table.write_parquet(file)
    assert_frame_equal(read(file.getvalue()), table)


def test_a_workbook():
    file = io.BytesIO()
    rows = [
        [1 / 3, "01000", dt.date(2024, 1, 2), "a"],
        ["NA", "1000", dt.date(2024, 2, 1), "b"],
        [1e-12, "7", None, "a"],
    ]
    with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("notes").write(0, 0, "Read me")
        sheet = book.add_worksheet("data")
        for number, row in enumerate([["Report"], [], ["x ", "zip", "day", "y"], *rows]):
            sheet.write_row(number + 1, 1, row)
    rows[1][0] = None
    for options in ({}, {"sheet": "data"}, {"sheet": 2}, {"header_row": 4}):
        table = read(file.getvalue(), **options)
        assert (table.columns, list(map(list, table.rows()))) == (["x", "zip", "day", "y"], rows)
    with pytest.raises(
        ft.InputError, match=r"no sheet 'other'. Its sheets are \['notes', 'data'\]"
    ):
        read(file.getvalue(), sheet="other")


def test_arff_keeps_declared_levels():
    table = read(
        "% note\n@RELATION r\n@attribute 'a b' {z, 'y y', 1}\n@attribute n integer [0,9]\n"
        "@attribute d date 'dd/MM/yyyy'\n@data\n'y y',1.5,01/02/2024\n?,?,?\n{0 1, 2 03/02/2024}\n"
    )
    assert table["a b"].dtype == pl.Enum(["z", "y y", "1"])
    assert table.rows() == [
        ("y y", 1.5, dt.datetime(2024, 2, 1)),
        (None, None, None),
        ("1", 0, dt.datetime(2024, 2, 3)),
    ]


@pytest.mark.skipif(not WEKA.is_dir(), reason="Debian's package weka is not installed")
def test_wekas_examples_load():
    paths = sorted(WEKA.glob("*.arff*"))
    assert len(paths) > 10
    for path in paths:
        assert len(read(path.read_bytes())) > 10


def test_two_chinese_words_among_many_numbers():
    assert read(("x,y\n" + "1.5,是\n2.5,否\n" * 50).encode("gbk"))["y"][:2].to_list() == [
        "是",
        "否",
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Report,2024\na,b,y\n1,2,x\n3,4,y", {"a": [1, 3], "b": [2, 4], "y": ["x", "y"]}),
        ("x\n1,5\n\n2,5\n\n", {"x": [1.5, None, 2.5]}),
        ("a\ty\nr1\t1\tx\nr2\t2\ty\n", {"column 1": ["r1", "r2"], "a": [1, 2], "y": ["x", "y"]}),
        ("a,y\n(300),u\n500,v\nTotal,\n\x1a", {"a": [-300, 500], "y": ["u", "v"]}),
    ],
)
def test_shapes_of_files(text, expected):
    assert read(text).to_dict(as_series=False) == expected


def test_notes_beside_the_table_do_not_move_the_header():
    assert read("a,y,,,\n1,x,,,\n2,y,see,this,note\n3,x,and,this,one\n4,y,,,")["a"].to_list() == [
        1,
        2,
        3,
        4,
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('a,y\n1,x\n2,"y\n3,x\n4,y', "Line 3 opens a quote"),
        ('t,y\n"Hi there,a\nplain,b\nsaid "x,a\nend,b\n', "Line 2 opens a quote"),
        ('a,b,y\n1,foo,x\n2,",y\n3,",x\n4,bar,y\n', "Line 3 opens a quote"),
        ("39,State-gov,77516,no\n50,Private,83311,yes\n38,Private,215646,no", "looks like data"),
        ("a,y\n$5,u\n€5,v\n", "mixes currencies"),
        ("a,y\n5%,u\n5,v\n", "mixes currencies, or percentages"),
    ],
)
def test_nothing_is_lost_in_silence(text, message):
    with pytest.raises(ft.InputError, match=message):
        read(text)


def test_times_and_durations_in_a_workbook():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["at", "took"])
        sheet.write(1, 0, dt.time(9, 1), book.add_format({"num_format": "hh:mm"}))
        sheet.write(1, 1, 1.25, book.add_format({"num_format": "[h]:mm"}))
    assert read(file.getvalue()).row(0) == (dt.time(9, 1), dt.timedelta(hours=30))


@pytest.mark.filterwarnings("ignore::fasttree.Notice")
@pytest.mark.parametrize("last", ["2.5,11,YES ", "2.5,011,no", "2.5,1.5,", "x,n,word", "?,NA,12"])
def test_the_quick_way_through_a_large_file_changes_nothing(tmp_path, last):
    text = "x,n,word\n" + "0.5,10,Yes\n1.25,11,no\n" * 400_000 + last + "\n"
    (tmp_path / "large.csv").write_text(text)
    assert_frame_equal(ft.read_table(tmp_path / "large.csv"), read(text))


def test_semicolons_where_cells_span_many_lines(tmp_path):
    (tmp_path / "t.csv").write_text("note;y\n" + '"a\nb\nc\nd";1\n' * 3)
    assert ft.read_table(tmp_path / "t.csv").rows() == [("a\nb\nc\nd", 1)] * 3


PLAIN = ["1", "-0", "0.5", "1.25", "1.250", "1.234", "12.34567", "0.001", "2.0", "1e-05", "1.5E+30"]
NOT_PLAIN = ["", "NA", "nan", "-nan", "inf", "007", "1,5", "1.", ".5", "+2.5", "5%", "one", "1e999"]


@given(
    st.lists(st.sampled_from(PLAIN), min_size=1),
    st.lists(st.sampled_from(NOT_PLAIN), max_size=1),
    st.sampled_from([None, ".", ","]),
)
def test_plain_floats_are_read_as_any_other_numbers(plain, others, decimal):
    """A space after each cell changes nothing, but rules out the quick way."""

    def outcome(ending):
        lines = "".join(f"{cell}{ending};1.500\n" for cell in plain + others)
        try:
            table = read(f"x;y\n{lines}", decimal=decimal, header_row=1, delimiter=";")
        except ft.InputError as error:
            return str(error)
        return table.schema, table.rows()

    assert outcome("") == outcome(" ")
