"""A table has one reading, whether it is small, large, packed or streamed."""

import gzip
import io
import json
import tempfile
import warnings
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree as ft
from fasttree.data.spelling.dates import parse_dates
from tests.commands import run
from tests.strategies import tuned

INTEGERS = ["1", "7", "-3", "0", "42", "+5", "987", str(2**53 + 1)]
KINDS = [
    INTEGERS,
    ["1.5", "0.25", "-2.75", "1.234", "12", "1e5", "3.", ".5", "0.1234567890123456789"],
    ["1.0", "2.0", "30.0"],
    ["1,5", "0,25", "1,234", "12"],
    ["1.234", "12.500", "987"],
    ["$5", "$1,200.50"],
    ["2024-01-02", "2024-03-04", "2024-01-02 10:30"],
    ["01/02/2024", "03/04/2024"],
    ["13/01/50", "14/02/66", "01/02/88"],
    ["red", "blue", "Blue", "a word", "北京", "two\nlines", 'say "hi"', "a,b;c"],
    ["", "NA"],
]
SURPRISES = [
    *("", " ", "NA", "?", "nan", "-nan", "inf", "-999", "-999.0", "042", "-042", " 042 ", "5 "),
    *(" 5", "2.5", "2,5", "1.000", "1,000", "1e3", "1e400", "1e30", str(2**70), "5%", "€5", "1_0"),
    *("0x1", "1f", "RED", " red ", "red.", "oops", "13/04/2024", "04/13/2024", "31/12/10", "9:30"),
    *("2024-01-02T10:00Z", "2024-01-02 10:30:00.123456789"),
]
ODD_LINES = [
    "",
    "# a remark",
    "% one",
    "short",
    "{header}",
    "{empty}",
    "{row}{mark}",
    '5" nail{rest}',
]


@st.composite
def files(draw):
    """Draws the text of a file, whose surprises come after the rows that show its layout."""
    mark, n_rows = draw(st.sampled_from(",,;\t")), draw(st.integers(1, 40))
    columns = []
    for _ in range(draw(st.integers(1, 4))):
        usual = draw(
            st.lists(st.sampled_from(draw(st.sampled_from(KINDS))), min_size=1, max_size=4)
        )
        cells = [usual[i % len(usual)] for i in range(draw(st.sampled_from([0, 210])) + n_rows)]
        for surprise in draw(st.lists(st.sampled_from(SURPRISES), max_size=2)):
            cells[-draw(st.integers(1, n_rows))] = surprise
        columns.append(cells)
    height = max(map(len, columns))
    columns = [(cells[:1] * height + cells)[-height:] for cells in columns]
    columns.append(["PQQ"[i % 3] for i in range(height)])

    def line(cells):
        quoted = [
            '"{}"'.format(c.replace('"', '""')) if set(c) & {mark, '"', "\n"} else c for c in cells
        ]
        return mark.join(quoted)

    header = line([*"abcd"[: len(columns) - 1], "y"])
    lines = list(map(line, zip(*columns, strict=True)))
    for odd in draw(st.lists(st.sampled_from(ODD_LINES), max_size=1)):
        empty, rest = mark * (len(columns) - 1), f"{mark}Q" * (len(columns) - 1)
        odd = odd.format(header=header, empty=empty, row=lines[0], mark=mark, rest=rest)
        lines.insert(len(lines) - draw(st.integers(0, n_rows - 1)), odd)
    ending = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    return (ending.join([header, *lines]) + ending * draw(st.integers(0, 2))).encode(), mark


OPTIONS = st.sampled_from(
    [
        {},
        {},
        {"missing_value": ["-999", "oops"]},
        {"categorical": ["a"]},
        {"numeric": ["a"]},
        {"decimal": ","},
        {"ragged": "skip"},
    ]
)


def reading(content, **options):
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always", ft.Notice)
        try:
            table = ft.read_table(io.BytesIO(content), **options)
        except ft.InputError as error:
            return str(error)
    return table.schema, table.rows(), [str(notice.message) for notice in notices]


def assert_alike(first, second):
    """A file with two faults may be refused for either."""
    assert first == second or (isinstance(first, str) and isinstance(second, str))


@settings(max_examples=settings.default.max_examples // 2)
@given(files(), OPTIONS, st.sampled_from([100, 400, 1000]))
def test_pieces_and_packing_change_nothing(file, options, piece_bytes):
    content, options = file[0], options | {"delimiter": file[1]}
    expected = reading(content, **options)
    assert reading(gzip.compress(content), **options) == expected
    with tuned(piece_bytes=piece_bytes):
        assert_alike(reading(content, **options), expected)


def outcome(*arguments):
    result = run(*arguments)
    return result.stderr if result.exit_code else (result.stdout,)


@settings(max_examples=settings.default.max_examples // 10)
@given(files(), st.sampled_from([100, 400]))
def test_the_commands_give_one_result_when_they_stream(file, piece_bytes):
    with tempfile.TemporaryDirectory() as folder:
        path, model = Path(folder, "t.csv"), Path(folder, "m.json")
        path.write_bytes(file[0])
        shared = path, "--delimiter", file[1]
        has_model = run("fit", *shared, "--algorithm=cart", "-o", model).exit_code == 0

        def outcomes(*options):
            scoring = (
                [outcome(command, model, *shared) for command in ("predict", "evaluate")]
                if has_model
                else []
            )
            return outcome("scan", *shared, "--json", *options), *scoring

        whole, *expected = outcomes()
        with tuned(piece_bytes=piece_bytes, part_cells=300):
            streamed, *found = outcomes("--stream")
    assert found == expected
    if isinstance(whole, str):
        assert isinstance(streamed, str)
    else:
        rows = [{row["column"]: row for row in json.loads(text)} for (text,) in (whole, streamed)]
        assert rows[1] == {name: pytest.approx(row, abs=1e-9) for name, row in rows[0].items()}


@settings(max_examples=settings.default.max_examples // 50)
@given(files())
def test_padding_past_the_real_sizes_changes_nothing(file):
    """A dropped column of long cells takes the file past the size of several pieces."""
    content, mark = file
    options = {"delimiter": mark, "drop": ["y"], "ragged": "skip"}
    padding = b"P" * (36_000_000 // max(content.count(b"P"), 2))
    assert_alike(reading(content.replace(b"P", padding), **options), reading(content, **options))


@given(
    st.lists(st.tuples(st.datetimes(), st.integers(0, 999_999)), min_size=1, max_size=3),
    st.sampled_from(
        [
            "{Y:04}-{m:02}-{d:02}",
            "{Y:04}/{m}/{d}",
            "{d}.{m}.{Y:04}",
            "{d}/{m:02}/{Y:04}",
            "{m}/{d}/{Y:04}",
        ]
    ),
    st.sampled_from(["", " {H}:{M:02}", "T{H:02}:{M:02}:{S:02}Z", " {H}:{M:02}:{S:02}.{f}"]),
    st.integers(0, 2),
)
@settings(max_examples=settings.default.max_examples // 5)
def test_the_shapes_that_polars_parses_mean_what_other_dates_mean(moments, day, clock, excess):
    """A weekday in front changes nothing, but rules out the quick way."""
    texts = pl.Series(
        [
            (day + clock).format(
                Y=t.year,
                m=t.month,
                d=t.day + excess,
                H=t.hour + excess,
                M=t.minute,
                S=t.second,
                f=f,
            )
            for t, f in moments
        ]
    )
    quick, slow = parse_dates(texts, True), parse_dates("Mon " + texts, True)
    assert quick.to_physical().to_list() == slow.to_physical().to_list()
