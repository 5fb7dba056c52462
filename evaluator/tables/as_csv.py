"""CSV with unrounded numbers. A file holds one table."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from io import StringIO

from evaluator.tables.table import Table


def render(tables: Sequence[Table]) -> bytes:
    [table], text = tables, StringIO()
    rows = [table.keys(), *(record.values() for record in table.records())]
    csv.writer(text, lineterminator="\n").writerows(list(map(_inert, row)) for row in rows)
    return text.getvalue().encode()


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value
