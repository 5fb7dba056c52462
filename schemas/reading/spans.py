"""How many cells a sheet spans. Its reader takes memory for each of them, filled or not."""

from __future__ import annotations

import re
from functools import reduce

from schemas import limits
from schemas.errors import refusal

_FILLED_CELL = re.compile(
    rb"""<(?:\w{1,20}:)?c(?=\s)(?>[^<>]*?\sr=["']([A-Z]{1,9})(\d{1,9})["'])"""
    rb"[^<>]*+(?<!/)>(?!\s*+</)",
    re.IGNORECASE,
)


def xml_span(part: bytes) -> tuple[int, int]:
    """The last filled row and column in a part of an xlsx file."""
    columns, last_row = {b""}, 0
    for cell in _FILLED_CELL.finditer(part):
        columns.add(cell[1])
        last_row = max(last_row, int(cell[2]))
    return last_row, max(reduce(lambda n, letter: 26 * n + letter % 32, c, 0) for c in columns)


def check_span(source: str, rows: int, columns: int, limit: int = limits.UNPACKED_BYTES) -> None:
    """``limit`` is that of the file's content, and is lower for an upload."""
    most = limits.SHEET_CELLS if limit >= limits.UNPACKED_BYTES else limits.UPLOADED_SHEET_CELLS
    if rows * columns > most:
        cause = f"a sheet spans {rows:,} rows and {columns:,} columns, which is over {most:,} cells"
        raise refusal(source, cause, "Clear any stray cell far from the table, or save as CSV.")
