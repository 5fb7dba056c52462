"""The organizer's own files: the labelled items, and the unlabelled pool of decoys."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from schemas.coded import encode
from schemas.labels import members
from schemas.reading import Shape, Table, read_table
from schemas.rows import Rows, check_answers, check_ids, check_repeats, read_rows
from schemas.task import Source, Task
from schemas.texts import Texts, check_references


@dataclass(frozen=True)
class Lot:
    """``columns`` has the roles ``id``, ``text``, ``answer`` and ``group``, and the kept columns.

    ``labels`` gives each item's labels by number. An id is blank where the file has none.
    """

    source: str
    columns: dict[str, list[str]]
    lines: list[int]
    labels: list[list[int]]
    notices: list[str]

    def __len__(self) -> int:
        return len(self.lines)


def read_labelled(task: Task, source: Source, keep: Sequence[str]) -> Lot:
    group = ("group",) if "group" in task.columns else ()
    shape = _shape(task, "labelled file", ("text", "answer", *group), keep)
    rows = read_rows(task, source, shape)
    ids, labels = check_ids(rows), []
    texts = Texts(*encode(rows.table.texts("text")))
    rows.complain(
        np.flatnonzero(texts.unanswered), "the text is blank", "Fill it in, or drop the row."
    )
    if task.is_text:
        references = [item.references for item in check_references(rows, ids).values()]
        cells = [
            json.dumps(own, ensure_ascii=False) if len(own) != 1 else texts.written(own[0])
            for own in references
        ]
    else:
        answers = check_answers(rows)
        cells, labels = answers.cells(), [list(members(each)) for each in answers.values()]
        if ids:
            check_repeats(rows, ids, answers)
    firsts = np.arange(len(cells))
    if ids:
        clashes = ids.repeats[texts.codes[ids.repeats] != texts.codes[ids.originals]]
        rows.complain(clashes, "an earlier row has this id and another text", "Give each its own.")
        firsts = np.sort(ids.rows[~np.isin(ids.rows, ids.repeats)])
    rows.refuse_if_faulty()
    table = rows.table.select(firsts)
    columns = _columns(table, keep) | {"answer": [cells[row] for row in firsts]}
    labels = [labels[row] if labels else [] for row in firsts]
    return Lot(table.source, columns, table.lines.tolist(), labels, rows.notices)


def read_pool(task: Task, source: Source, keep: Sequence[str], *, with_ids: bool) -> Lot:
    """A .txt file holds one text a line. Any labels that the pool has are never read."""
    shape = _shape(task, "file of decoys", ("text", "id") if with_ids else ("text",), keep)
    if str(source).lower().removesuffix(".gz").endswith(".txt") and len(shape.required) == 1:
        shape = Shape(shape.what, {"text": ()}, ("text",), order=("text",), headerless=True)
    table = read_table(source, shape)
    rows = Rows(task, table, list(table.faults), list(table.notices))
    if with_ids:
        check_ids(rows)
    rows.refuse_if_faulty()
    table = table.select(np.flatnonzero(list(map(bool, table.texts("text")))))
    return Lot(table.source, _columns(table, keep), table.lines.tolist(), [], rows.notices)


def kept_role(name: str) -> str:
    return f"column {name}"


def _shape(task: Task, what: str, roles: tuple[str, ...], keep: Sequence[str]) -> Shape:
    return Shape(
        what,
        {kept_role(name): (name,) for name in keep} | dict(task.columns),
        required=(*roles, *map(kept_role, keep)),
        optional=() if "id" in roles else ("id",),
        vocabulary=None if task.is_text or "answer" not in roles else task.vocabulary,
    )


def _columns(table: Table, keep: Sequence[str]) -> dict[str, list[str]]:
    return {role: table.texts(role) for role in ("id", "text", "group", *map(kept_role, keep))}
