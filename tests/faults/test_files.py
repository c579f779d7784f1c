"""Files that were once misread or refused, each with its right reading."""

import datetime as dt
import gzip
import io
import json
import subprocess
import sys
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import fasttree as ft
from tests.commands import predictions, run, write
from tests.conftest import ROOT
from tests.strategies import tuned

FILES = Path()  # Each test works in a copy of the folder files/.


def read(source, **options):
    """Returns the table as a dict, and the notices as one text."""
    source = source.encode() if isinstance(source, str) else source
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always", ft.Notice)
        table = ft.read_table(
            io.BytesIO(source) if isinstance(source, bytes) else source, **options
        )
    return table.to_dict(as_series=False), " ".join(str(notice.message) for notice in notices)


def scanned(*arguments):
    return {row["column"]: row for row in json.loads(run("scan", *arguments, "--json").stdout)}


@pytest.mark.parametrize("n_rows", [3, 600_000])
@pytest.mark.parametrize("code", ["042", '"042"', " 042", "-042"])
def test_a_late_code_makes_the_column_text(n_rows, code):
    write("t.csv", "code,x\n" + "250.01,1.5\n428,2.5\n" * n_rows + f"{code},3.5\n42,4.5\n")
    table, notices = read(Path("t.csv"))
    assert table["code"][-4:] == ["250.01", "428", code.strip(' "'), "42"]
    assert "--numeric" in notices


def test_letter_case_among_many_texts_is_merged_in_a_stream_too():
    rows = [f"text{i},{'ab'[i % 2]}" for i in range(60_000)] + ["Other,a", "OTHER,b"] * 20_000
    write("t.csv", "\n".join(["x,y", *rows]))
    whole, streamed = scanned("t.csv")["x"], scanned("t.csv", "--stream")["x"]
    assert streamed == pytest.approx(whole, abs=1e-9)
    assert whole["levels"] == 60_001


def test_a_short_header_keeps_its_names_unless_the_rows_are_named():
    table, notices = read(FILES / "header-short.csv")
    assert [(name, values[1]) for name, values in table.items()] == [
        ("year", 2001),
        ("month", 4),
        ("level", 41.5),
        ("column 4", 0.1),
    ]
    assert "the last column has no name" in notices
    for first in (("Fiat", "Volvo"), ("1", "2"), ('"7"', '"3"')):
        assert read("a,b\n{},5,x\n{},6,y\n".format(*first))[0]["a"] == [5, 6]
    with pytest.raises(ft.InputError, match="The first column or the last may lack its name"):
        read("year,b\n2001,5,x\n2002,6,y\n")


@pytest.mark.parametrize("name", ["year-month.csv", "month-name-year.csv"])
def test_months_are_dates(name):
    months = next(iter(read(FILES / name)[0].values()))
    assert months[:13:12] == [dt.date(2021, 1, 1), dt.date(2022, 1, 1)]


@pytest.mark.parametrize("form", ["%Y/%m", "%m/%Y", "%B %Y", "%Y-%b", "%Y年%m月"])
def test_a_model_reads_months_in_every_form(form):
    months = [dt.date(2021, month, 1).strftime(form) for month in range(1, 13)]
    rows = [f"{month},{'PQ'[k > 6]}" for k, month in enumerate(months)]
    run("fit", write("t.csv", "\n".join(["x,y", *rows])), "--algorithm=cart", "-o", "m.json")
    assert "2021-07-16" in ft.load("m.json").to_text()
    exec(ft.load("m.json").to_python(), module := {})
    assert [module["predict"]({"x": month}) for month in months] == list("P" * 7 + "Q" * 5)


def test_seasons_are_not_months():
    seasons = [f"{year}-{year % 100 + 1:02}" for year in range(2001, 2013)]
    assert read("\n".join(["season", *seasons]))[0]["season"] == seasons


def test_two_digit_years_fall_in_one_century_which_the_model_remembers():
    table, notices = read(FILES / "born.csv")
    assert [day.year for day in table["born"]] == list(range(1950, 1990, 2))
    assert "read as 1950 to 1988. --first-year" in notices
    run("fit", FILES / "born.csv", "--algorithm=cart", "-o", "m.json")
    new, tree = ["13/01/45", "13/01/66", "13/01/05"], ft.load("m.json")
    exec(tree.to_python(), module := {})
    assert (
        predictions("m.json", write("t.csv", "\n".join(["born", *new])))
        == tree.predict({"born": new}).tolist()
        == [module["predict"]({"born": text}) for text in new]
        == ["yes", "no", "no"]
    )


@pytest.mark.parametrize(
    ("years", "options"),
    [
        ([1999, 2024], {}),
        ([1970, 2024], {}),
        (list(range(1925, 2006, 5)), {}),
        (list(range(2020, 2056, 5)), {}),
        ([1940, 1965], {"first_year": 1900}),
    ],
)
def test_the_century_keeps_the_years_together(years, options):
    text = "\n".join(["day", *(f"31/01/{year % 100:02}" for year in years)])
    assert [day.year for day in read(text, **options)[0]["day"]] == years


def test_padded_amounts_are_in_doubt():
    table, notices = read(FILES / "padded.csv")
    assert (table["amount"][0], "--numeric" in notices) == ("0030", True)
    assert read(FILES / "padded.csv", numeric="amount") == (
        table | {"amount": list(map(int, table["amount"]))},
        "",
    )
    run("fit", FILES / "padded.csv", "--numeric=amount", "-o", "m.json")
    assert predictions("m.json", write("t.csv", "amount\n0031\n0783\n")) == ["low", "high"]
    with pytest.raises(ft.InputError, match="'x' has 'many' in line 3, among numbers"):
        read("x\n01\nmany\n", numeric="x")


def test_thousands_or_decimals_in_a_tsv():
    text = "x\ty\n1.234\ta\n987\tb\n12.500\ta\n"
    with pytest.raises(ft.InputError, match=r"such as '1.234'.*--decimal"):
        read(text)
    assert read(text, decimal=",")[0]["x"] == [1234, 987, 12500]
    table, notices = read(text.replace("987", "9.870"))
    assert (table["x"], "--decimal" in notices) == ([1.234, 9.87, 12.5], True)


def test_a_question_mark_among_words_is_missing():
    table, notices = read(FILES / "question-mark.csv")
    assert table["colour"] == ["green", None, "dark", "pale", None, "pale"]
    assert "'?' is read as missing" in notices
    assert read(FILES / "question-mark.csv", categorical="colour")[0]["colour"][1] == "?"
    melons = ROOT / "fasttree" / "datasets" / "watermelon_2.0a.csv"
    typed = pl.read_csv(melons).write_csv(null_value="?")
    assert "?" in typed
    fitted = run("fit", write("t.csv", typed), "--algorithm=id3", "-o", "m.json")
    assert fitted.stdout == run("fit", melons, "--algorithm=id3").stdout != ""
    assert predictions("m.json", "t.csv") == predictions("m.json", melons)


def test_stray_characters_after_a_word():
    assert "has both 'low' and 'low.'" in read(FILES / "label-dot.csv")[1]
    assert read(FILES / "label-nul.csv")[0]["kind"] == ["red", "red", "blue", "blue"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("big5.csv", ["台北", "高雄"]),
        ("korean.csv", ["서울", "부산"]),
        ("polish.csv", ["Łódź", "Gdańsk"]),
        ("shift-jis.csv", ["東京", "大阪"]),
    ],
)
def test_other_code_pages(name, words):
    assert read(FILES / name)[0]["city"][:2] == words


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["да", "нет"]),
        ("cp1253", ["Αθήνα", "Πάτρα"]),
        ("gbk", ["男", "女"]),
        ("cp1252", ["£5 off", "20 °C"]),
        ("cp1252", ["Noël", "Tromsø"]),
    ],
)
def test_a_few_words_show_the_code_page(encoding, words):
    text = "x,word\n" + "".join(f"1.5,{word}\n" for word in words) * 30
    assert read(text.encode(encoding))[0]["word"][:2] == words


def test_padding_and_notes():
    table = read(FILES / "semicolon-padded.csv")[0]
    assert {name: values[0] for name, values in table.items()} == {
        "day": "d0",
        "temp": 10.5,
        "wet": 40.25,
        "kind": "a",
    }
    table, notices = read(FILES / "notes-round-table.csv")
    assert (table["count"], "The header is row 4" in notices) == ([10, 2, 30, 1], True)


def test_a_carriage_return_in_the_header_loses_no_row():
    assert read('"a\rb",c\n1,x\n2,y\n3,z\n')[0] == {"a b": [1, 2, 3], "c": list("xyz")}


def workbook(fill, **options):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, options) as book:
        fill(book.add_worksheet(), lambda form: book.add_format({"num_format": form}))
    return file.getvalue()


def test_a_merged_cell_holds_for_each_of_its_rows():
    def fill(sheet, _):
        sheet.merge_range("A1:B1", "A title")
        sheet.write_row("A2", ["region", "x"])
        sheet.merge_range("A3:A6", "north")
        sheet.write("A7", "south")
        sheet.write_column("B3", range(5))

    assert read(workbook(fill))[0] == {"region": ["north"] * 4 + ["south"], "x": [0, 1, 2, 3, 4]}


@pytest.mark.parametrize("date_1904", [False, True])
def test_a_workbooks_cells_keep_their_kind(date_1904):
    def fill(sheet, shown_as):
        sheet.write_row("A1", ["took", "at", "word", "size"])
        sheet.write_column("A2", [5 / 24, 30 / 24, -3 / 24], shown_as("[h]:mm"))
        sheet.write_column("B2", [9.5 / 24] * 3, shown_as("hh:mm"))
        sheet.write_column("C2", ["red", "1.234", "blue"])
        sheet.write_column("D2", [1.234, 987, 12.5])

    content = workbook(fill, date_1904=date_1904)
    assert read(content)[0] == {
        "took": [dt.timedelta(hours=hours) for hours in (5, 30, -3)],
        "at": [dt.time(9, 30)] * 3,
        "word": ["red", "1.234", "blue"],
        "size": [1.234, 987, 12.5],
    }
    Path("t.xlsx").write_bytes(content)
    run("fit", "t.xlsx", "--target=word", "--drop=size", "--algorithm=cart", "-o", "m.json")
    assert predictions("m.json", "t.xlsx") == ["red", "1.234", "blue"]


def test_a_number_in_a_workbook_is_not_thousands_beside_decimal_commas():
    def fill(sheet, _):
        sheet.write_column("A1", ["typed", "1,5", "2,25"])
        sheet.write_column("B1", ["size", 1.234, 5.678])

    assert read(workbook(fill))[0] == {"typed": [1.5, 2.25], "size": [1.234, 5.678]}


@pytest.mark.parametrize(
    ("name", "second_row"),
    [
        ("spaces.txt", {"size": 0.72, "weight": 0.35, "ripe": 1}),
        ("r-write-table.txt", {"column 1": 2, "size": 3.5, "kind": "b"}),
        ("spaces-and-tab.data", {"speed": 21, "gears": 5, "weight": 935, "model": "model b"}),
        ("comment-inside.csv", {"size": 2.5, "kind": "b"}),
        ("rows.jsonl", {"town": "b", "size": 2.5, "kind": "x"}),
        ("records.json", {"size": 4.5, "kind": "y"}),
    ],
)
def test_other_layouts(name, second_row):
    table = read(FILES / name)[0]
    assert [(title, values[1]) for title, values in table.items()] == list(second_row.items())


@pytest.mark.parametrize("gap", [" ", "   ", " \t", "\u3000"])
@pytest.mark.parametrize("name", ["watermelon_2.0.csv", "watermelon_3.0.csv"])
def test_the_melons_typed_with_spaces(name, gap):
    text = (ROOT / "fasttree" / "datasets" / name).read_text("utf-8")
    assert read(text.replace(",", gap).replace("\n", " \r\n "))[0] == read(text)[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("home town\nNew York\nSan Jose\n", {"home town": ["New York", "San Jose"]}),
        ("a b c,d\nx y z,1\nu v w,2\n", {"a b c": ["x y z", "u v w"], "d": [1, 2]}),
        ("a b c\n1  x\n2 5 y\n3 6 z\n", {"a": [1, 2, 3], "b": [None, 5, 6], "c": list("xyz")}),
        ("# x y\n1.5 2.5\n3.5 4.5\n", {"x": [1.5, 3.5], "y": [2.5, 4.5]}),
        ("# made today, by us\na,b\n1,x\n# again, later\n2,y\n", {"a": [1, 2], "b": ["x", "y"]}),
        ("# of rooms,b\n1,x\n2,y\n", {"# of rooms": [1, 2], "b": ["x", "y"]}),
        ("#,b\n1,x\n2,y\n", {"#": [1, 2], "b": ["x", "y"]}),
        ("colour,b\n#ff0000,x\n#00ff00,y\n", {"colour": ["#ff0000", "#00ff00"], "b": ["x", "y"]}),
        ("#tag,b\nu,x\nv,y\n", {"#tag": ["u", "v"], "b": ["x", "y"]}),
    ],
)
def test_spaces_and_comments_are_told_from_data(text, expected):
    assert read(text)[0] == expected


def test_a_comment_above_rows_without_a_header():
    table, notices = read(FILES / "comment-no-header.csv", header_row=0)
    assert table["column 1"] == [12, 15, 40, 42]
    assert "Left out 1 comment line" in notices


@pytest.mark.parametrize("source", [FILES / "no-header-repeats.csv", "6,1,3,0\n5,4,2,2\n8,7,9,4\n"])
def test_a_first_row_of_integers_gets_the_right_advice(source):
    with pytest.raises(ft.InputError, match="--header-row 0"):
        read(source)


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_a_zip_of_one_file():
    with zipfile.ZipFile(FILES / "one-csv.zip") as archive:
        text = archive.read("table.csv")
    assert read(FILES / "one-csv.zip")[0] == pl.read_csv(text).to_dict(as_series=False)
    assert read(zipped(**{"a/t.csv": text, "__MACOSX/a/._t.csv": "\0"})) == read(text)
    with pytest.raises(ft.InputError, match=r"a zip of 2 files, \['a', 'b'\]"):
        read(zipped(a=text, b=text))


@pytest.mark.parametrize("as_lines", [True, False])
@pytest.mark.parametrize("piece_bytes", [20, 10_000])
def test_json_with_nested_absent_and_late_keys(as_lines, piece_bytes):
    rows = [
        {"a": 1, "at": {"day": "2024-01-31", "zip": "01000"}, "y": True},
        {"a": None, "at": None, "y": False},
        {"y": True, "late": 1.234, "a": 2**60 + 1},
    ]
    with tuned(piece_bytes=piece_bytes):
        table = read("\n".join(map(json.dumps, rows)) if as_lines else json.dumps(rows))[0]
    assert list(table.items()) == [
        ("a", [1, None, 2**60 + 1]),
        ("at.day", [dt.date(2024, 1, 31), None, None]),
        ("at.zip", ["01000", None, None]),
        ("late", [None, None, 1.234]),
        ("y", ["true", "false", "true"]),
    ]


@pytest.mark.parametrize("orient", ["columns", "split", "values"])
def test_json_of_another_shape_is_refused(orient):
    with pytest.raises(ft.InputError, match=r'is JSON.*orient="records"'):
        read(pd.DataFrame({"a": [1, 2], "y": ["u", "v"]}).to_json(orient=orient))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (FILES / "table.dta", "a Stata file.*read_stata"),
        (b"<stata_dta><header><release>118", "a Stata file"),
        (b"$FL2@(#) IBM SPSS STATISTICS\0\0", "an SPSS file.*read_spss"),
        (bytes(12) + b"\xc2\xea\x81\x60\xb3\x14\x11\xcf", "a SAS file.*read_sas"),
        (b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", "a SAS file"),
    ],
)
def test_other_formats_are_named(source, message):
    with pytest.raises(ft.InputError, match=message):
        read(source)


ARFF = '@relation r\n@attribute d date "{}"\n@data\n"{}"\n'


@pytest.mark.parametrize(
    ("pattern", "text", "value"),
    [
        ("M/d/yyyy", "1/2/2024", dt.datetime(2024, 1, 2)),
        ("hh:mm a", "01:30 PM", dt.time(13, 30)),
        (
            "yyyy-MM-dd HH:mm:ss.SSS",
            "2024-01-02 03:04:05.060",
            dt.datetime(2024, 1, 2, 3, 4, 5, 60_000),
        ),
        ("d MMMM yyyy", "2 March 2024", dt.datetime(2024, 3, 2)),
        ("yyyy-MM", "2024-03", dt.datetime(2024, 3, 1)),
        ("yyyy-MM-dd 'at' HH", "2024-03-02 at 07", dt.datetime(2024, 3, 2, 7)),
    ],
)
def test_javas_patterns_for_dates(pattern, text, value):
    assert read(ARFF.format(pattern, text))[0] == {"d": [value]}


def test_a_pattern_that_cannot_be_followed_is_blamed():
    with pytest.raises(ft.InputError, match='has the date pattern "yyyy ww"'):
        read(ARFF.format("yyyy ww", "2024 07"))


def refusal_in_little_memory(name):
    """Returns what a scan prints, having checked that its process stayed under 500 MB."""
    program = (
        "import atexit, sys; from fasttree.cli.main import main\n"
        "atexit.register(lambda: print(open('/proc/self/status').read())); main()"
    )
    result = subprocess.run(
        [sys.executable, "-c", program, "scan", name], capture_output=True, text=True
    )
    assert int(result.stdout.partition("VmHWM:")[2].split()[0]) < 500_000
    assert result.returncode == 1
    return result.stderr


needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory in /proc")


@needs_linux
@pytest.mark.parametrize("cell", ["XFD1048576", "Z1048576"])
def test_a_stray_cell_far_from_the_table(cell):
    def fill(stray):
        def filled(sheet, shown_as):
            sheet.write_column("A1", ["x", *range(20)])
            sheet.write_column("B1", ["y", *"ab" * 10])
            sheet.write(cell, stray, shown_as("0.0"))

        return workbook(filled)

    Path("t.xlsx").write_bytes(fill(" "))
    assert f"reaches to {cell}" in refusal_in_little_memory("t.xlsx")
    assert read(fill(None))[0]["x"] == list(range(20))  # A format alone is harmless.


@needs_linux
@pytest.mark.parametrize("row", [b"1,2\n", b"\0\0\0\0", b"aaaa"])
def test_a_small_gzip_of_a_huge_file(row):
    member = gzip.compress(row * (1 << 22))
    Path("t.csv.gz").write_bytes(gzip.compress(b"x,y\n") + member * 64)
    assert "expands to over 400 times its size" in refusal_in_little_memory("t.csv.gz")


@needs_linux
@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize("n_before", [0, 1000])
def test_a_huge_cell(quote, n_before):
    write("t.csv", "x,y\n" + "b,1\n" * n_before + f"{quote}{'a' * 50_000_000}{quote},2\nc,3\n")
    assert f"Line {n_before + 2} of t.csv is longer than 32 MB" in refusal_in_little_memory("t.csv")


def test_a_table_of_mostly_zeros_is_no_bomb():
    cells = (np.random.default_rng(0).random((300, 5000)) < 0.002).astype(int)
    table = pl.DataFrame(cells)
    assert ft.read_table(io.BytesIO(gzip.compress(table.write_csv().encode()))).equals(table)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('[{"kg":1.234,"price":"12,50"}]', {"kg": [1.234], "price": [12.5]}),
        ('[{"kg":1.234,"p":"1,5"},{"kg":"NA"}]', {"kg": [1.234, None], "p": [1.5, None]}),
        ('[{"a":1,"t":["x","é"]},{"a":2,"t":[]}]', {"a": [1, 2], "t": ['["x", "é"]', "[]"]}),
        ('{"a":NaN,"e":false}\n{"a":0.5,"e":17}', {"a": [None, 0.5], "e": ["false", "17"]}),
        ('{"a":{"x":1}}\n{"a":[]}', {"a": [None, "[]"], "a.x": [1, None]}),
        ('{\n "a": 1\n}\n{\n "a": 2.5\n}\n', {"a": [1, 2.5]}),
        ('{"a":1,"m":{"x":2}}', {"a": [1], "m.x": [2]}),
        ("W, kg;P, EUR\n1,5;2,5\n3,5;4,25\n", {"W, kg": [1.5, 3.5], "P, EUR": [2.5, 4.25]}),
        (
            'mpg cyl\tname\n18.5   8\t"a b"\n15.0   6\t"c d"\n',
            {"mpg": [18.5, 15], "cyl": [8, 6], "name": ["a b", "c d"]},
        ),
        (
            'text\tn\n"hello\t1\nfoo\t2\nsaid so"\t3\n"Best" TV\t4\n"two\nlines"\t5\n',
            {
                "text": ['"hello', "foo", 'said so"', '"Best" TV', "two\nlines"],
                "n": [1, 2, 3, 4, 5],
            },
        ),
        (
            'text,n\n"He said \\"hi\\", twice",1\n"C:\\dir\\",2\n',
            {"text": ['He said "hi", twice', "C:\\dir\\"], "n": [1, 2]},
        ),
        ("room,n\n# general,1\nlobby,2\n", {"room": ["# general", "lobby"], "n": [1, 2]}),
        ("% comment\n% another\na b\n1 2\n3 4\n", {"a": [1, 3], "b": [2, 4]}),
        ("| a | b |\n|---|:--:|\n| 1 | u |\n| 2 | v |\n", {"a": [1, 2], "b": ["u", "v"]}),
        (
            "day ms\n2024-01-01 10:00:00 12\n2024-01-01 11:00:00 13\n",
            {
                "day": [dt.date(2024, 1, 1)] * 2,
                "column 2": [dt.time(10), dt.time(11)],
                "ms": [12, 13],
            },
        ),
    ],
)
@pytest.mark.parametrize("piece_bytes", [3, 10_000])
def test_what_other_programs_write(text, expected, piece_bytes):
    with tuned(piece_bytes=piece_bytes):
        assert read(text)[0] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('options,w\n"1,2",1.234\n3,2.345\n', "'w' has numbers such as '1.234'.*--decimal"),
        ("2024-01-01,100,0\n2024-01-02,107,1\n", "--header-row 0"),
        ('{"a":1}\n{"a":oops}\n{"a":3}\n', "Line 2 .* not valid JSON"),
        ('{"count":1,"data":[{"a":1}]}', "neither a list of objects"),
    ],
)
def test_doubt_is_named(text, message):
    with pytest.raises(ft.InputError, match=message):
        read(text)


def test_a_stored_number_does_not_follow_the_fits_decimal_comma():
    rows = "".join(f"{kg},25;{'lo' if kg < 3 else 'hi'}\n" for kg in range(6))
    run("fit", write("de.csv", f"kg;y\n{rows}"), "--algorithm=cart", "-o", "m.json")
    Path("t.xlsx").write_bytes(workbook(lambda sheet, _: sheet.write_column("A1", ["kg", 1.234])))
    assert predictions("m.json", "t.xlsx") == ["lo"]
    assert predictions("m.json", write("t.json", '{"kg":1.234}\n{"kg":"NA"}'))[0] == "lo"
