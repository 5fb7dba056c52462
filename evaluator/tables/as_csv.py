"""CSV with unrounded numbers. Several tables are set apart by a blank line."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from io import StringIO

from evaluator.tables.table import Table


def render(tables: Sequence[Table]) -> bytes:
    text = StringIO()
    writer = csv.writer(text, lineterminator="\n")
    for number, table in enumerate(tables):
        rows = [table.keys(), *(record.values() for record in table.records())]
        writer.writerows([[]] * bool(number) + [list(map(_inert, row)) for row in rows])
    return text.getvalue().encode()


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value
