"""Aligned columns for a terminal. Importing a table library would slow scoring by a fifth."""

from __future__ import annotations

from collections.abc import Sequence
from unicodedata import category, east_asian_width

from evaluator.tables.table import Table, one_line


def render(tables: Sequence[Table]) -> bytes:
    return "\n".join(map(_table, tables)).encode()


def aligned(cells: list[list[str]], right: Sequence[bool]) -> list[list[str]]:
    """The cells, each padded to the width of its column."""
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    return [
        [
            " " * (width - _width(cell)) + cell if to_right else cell + " " * (width - _width(cell))
            for cell, width, to_right in zip(row, widths, right, strict=True)
        ]
        for row in cells
    ]


def _table(table: Table) -> str:
    columns, rows = table.shown_columns, table.shown_rows
    if not columns:
        return "".join(one_line(line) + "\n" for line in (table.title, *table.notes))
    cells = [[one_line(column.heading or "") for column in columns]]
    cells += [[table.text(row, column) for column in columns] for row in rows]
    heading, *body = aligned(cells, [column.numeric for column in columns])
    rule = "  ".join("-" * _width(cell) for cell in heading)
    lines = [one_line(table.title), "", "  ".join(heading), rule]
    for row, padded in zip(rows, body, strict=True):
        if row.rule_above and lines[-1] != rule:
            lines.append(rule)
        lines.append("  ".join(padded))
    if table.notes:
        lines += ["", *map(one_line, table.notes)]
    return "".join(line.rstrip() + "\n" for line in lines)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    spacing = (c for c in text if category(c) not in ("Mn", "Me", "Cf"))
    return sum(1 + (east_asian_width(c) in "WF") for c in spacing)
