"""Opens one sheet of a workbook."""

import io
import zipfile
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import polars as pl

from fasttree.errors import InputError
from fasttree.io.grid import Grid, TableFile
from fasttree.io.header import (
    TOP_ROWS,
    check_names,
    column_names,
    find_header,
    may_be_blank,
    trimmed_row,
)
from fasttree.io.options import ReadOptions, notice
from fasttree.io.sources import ZIP, Content
from fasttree.io.typed_cells import as_text, typed_column
from fasttree.limits import FREE_SHEET_CELLS, MOST_SHEET_SPARSITY

_FILLED_CELL = r"""\sr=["'][A-Z]+\d+["'](?:[^>]*[^/>])?><[^/]"""


def open_workbook(content: Content, options: ReadOptions) -> TableFile:
    import python_calamine as calamine

    name = content.name
    try:
        sheet = _sheet(content, options.sheet)
    except (calamine.CalamineError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise InputError(
            f"{name} cannot be read as a workbook ({str(error).splitlines()[0]}). "
            "Save it again as xlsx."
        ) from None
    rows = sheet.to_python(skip_empty_area=False)
    used = [i for i, row in enumerate(rows) if row.count("") < len(row)]
    n_top = used[: TOP_ROWS + (options.header_row or 0)][-1] + 1 if used else 0
    top = [trimmed_row(map(as_text, row)) for row in rows[:n_top]]
    position = find_header(top, options.header_row, name)
    header, body = top[position] if position >= 0 else [], top[position + 1 :]
    names = column_names(header, len(top[0]))
    check_names(names, body, options.header_row is None, name)
    # A cell that is merged downwards holds for each of its rows. One merged across is a heading.
    with suppress(calamine.MergedCellsNotLoaded, calamine.MergedCellsNotSupported):
        for (first, column), (last, _) in sheet.merged_cell_ranges:
            if position < first < len(rows) and column < len(names):
                for row in rows[first + 1 : last + 1]:
                    row[column] = rows[first][column]
    columns = list(zip(*rows[position + 1 :], strict=True)) or [()] * len(names)
    converted = [
        typed_column([None if cell == "" else cell for cell in cells], options) for cells in columns
    ]
    grid = Grid.of(pl.DataFrame(dict(zip(names, converted, strict=True))), position + 2)
    return TableFile(name, names, lambda _: iter([grid]), unnamed=may_be_blank(names, header, body))


def _sheet(content: Content, wanted: str | int | None) -> Any:
    import python_calamine as calamine

    file = io.BytesIO(content.read())
    archive = zipfile.ZipFile(file) if content.head.startswith(ZIP) else None
    content.check_expansion(sum(part.file_size for part in archive.infolist()) if archive else 0)
    book = calamine.load_workbook(io.BytesIO(file.getvalue()))
    names = book.sheet_names

    def loaded(title: str) -> Any:
        has_merges = archive is None or "mimetype" not in archive.namelist()  # ODS tells of none.
        if archive and "xl/workbook.xml" in archive.namelist():
            _check_extent(xml := _sheet_xml(archive, title), title, content.name)
            has_merges = b"mergeCell" in xml  # To look for them, the reader parses it all again.
        return book.get_sheet_by_name(title, load_merged_cells=has_merges)

    if wanted is None:
        visible = calamine.SheetVisibleEnum.Visible
        sheets = (loaded(sheet.name) for sheet in book.sheets_metadata if sheet.visible == visible)
        first = next((s for s in sheets if s.height > 1 and s.width > 1), None) or loaded(names[0])
        if len(names) > 1:
            notice(f"Read the sheet {first.name!r}, of {names}. --sheet picks another.")
        return first
    if str(wanted) in names:
        return loaded(str(wanted))
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return loaded(names[int(wanted) - 1])
    raise InputError(f"{content.name} has no sheet {wanted!r}. Its sheets are {names}.")


def _sheet_xml(archive: zipfile.ZipFile, title: str) -> bytes:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    keys = next(sheet.attrib for sheet in sheets if sheet.get("name") == title)
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    key = next(value for attribute, value in keys.items() if attribute.endswith("}id"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    return archive.read(target[1:] if target.startswith("/") else f"xl/{target}")


def _check_extent(xml: bytes, title: str, name: str) -> None:
    """Refuses a stray cell far from the others, since the reader holds every cell up to it."""
    cells = pl.Series([xml.decode("latin-1")]).str.extract_all(_FILLED_CELL)[0].str.slice(4)
    if cells.is_empty():
        return
    letters = max(cells.str.head(3).unique().str.extract("^([A-Z]+)"), key=lambda a: (len(a), a))
    width = sum(26**k * (ord(letter) - ord("@")) for k, letter in enumerate(reversed(letters)))
    height = cells.str.extract(r"\d+", 0).cast(pl.Float64).max()
    if width * height > max(FREE_SHEET_CELLS, MOST_SHEET_SPARSITY * len(cells)):
        raise InputError(
            f"The sheet {title!r} of {name} reaches to {letters}{height:.0f}, but only "
            f"{len(cells):,} of its cells are filled, which is past the limit. Delete the rows and "
            "columns beyond the table, where a stray cell may hold just a space."
        )
