"""Labelled texts: a training set or a dev set."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from schemas.answers import Answers
from schemas.arrays import Ints, lengths
from schemas.reading import Shape
from schemas.rows import check_answers, read_rows
from schemas.task import Task


@dataclass(frozen=True, eq=False)
class Examples:
    """``ids`` are blank where the file has none."""

    ids: list[str]
    texts: list[str]
    answers: Answers
    notices: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.texts)

    def select(self, rows: Ints) -> Examples:
        ids, texts = ([column[row] for row in rows] for column in (self.ids, self.texts))
        return Examples(ids, texts, self.answers.select(rows))


def read_examples(task: Task, role: str) -> Examples:
    """The task's ``train`` or ``dev`` file."""
    shape = Shape(
        f"{role} set",
        task.columns,
        required=("text", "answer"),
        optional=("id",),
        order=("id", "text", "answer"),
        vocabulary=task.vocabulary,
    )
    rows = read_rows(task, task.file(role), shape)
    answers = check_answers(rows)
    if not lengths(rows.table.columns["text"]).any():
        rows.complain(np.arange(len(answers)), "every text is blank", "Fill in the text column.")
    rows.refuse_if_faulty()
    return Examples(rows.table.texts("id"), rows.table.texts("text"), answers, tuple(rows.notices))
