"""Spreadsheets: xlsx, and the other formats that calamine reads."""

from __future__ import annotations

from collections.abc import Iterator
from io import BytesIO
from itertools import islice

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetVisibleEnum,
)

from schemas.errors import listing, quoted, refusal
from schemas.reading.cells import cell_text
from schemas.reading.header import HEAD_ROWS, Row, Shape, accept, find_header
from schemas.reading.spans import check_span
from schemas.reading.table import Table, from_rows


def filled_sheets(data: bytes, source: str, *, hidden: bool = True) -> list[CalamineSheet]:
    """The sheets that are not empty."""
    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(data))
        sheets = [
            workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in workbook.sheets_metadata
            if hidden or sheet.visible == SheetVisibleEnum.Visible
        ]
    except CalamineError as error:
        raise refusal(source, f"this is not a workbook ({error})", "Save it as .xlsx.") from None
    for sheet in sheets:
        check_span(source, sheet.height, sheet.width)
    return [sheet for sheet in sheets if sheet.start]


def read_workbook(data: bytes, source: str, shape: Shape) -> Table:
    """The table on the one visible sheet that has the wanted columns."""
    sheets = filled_sheets(data, source, hidden=False)
    heads = [(sheet, list(_rows(sheet, HEAD_ROWS))) for sheet in sheets]
    if not heads:
        raise refusal(source, "the workbook is empty", "Check that this is the right file.")
    found = [(sheet, header) for sheet, head in heads if (header := find_header(head, shape))]
    if len(found) > 1:
        names = listing([quoted(sheet.name) for sheet, _ in found])
        raise refusal(source, f"the sheets {names} could each be the table", "Keep only one.")
    sheet, candidate = found[0] if found else (heads[0][0], None)
    first = max(heads[0][1], key=lambda row: sum(map(bool, row)))
    header = accept(candidate, first, source, shape)
    rows = islice(enumerate(_rows(sheet), 1), header.start, None)
    return from_rows(source, rows, header, shape, "row")


def _rows(sheet: CalamineSheet, most: int | None = None) -> Iterator[Row]:
    """The rows from the sheet's first on, without the empty columns to their left."""
    top, _ = sheet.start or (0, 0)
    yield from [()] * top
    # An error such as #N/A must not pass for a blank answer.
    for row in sheet.to_python(nrows=most, preserve_errors=True):
        yield [cell.value if isinstance(cell, CellError) else cell_text(cell) for cell in row]
