"""The ratings file: who gave which summary, or which line of it, which marks."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from schemas.arrays import Floats, distinct
from schemas.errors import SHOWN, quoted
from schemas.labels import folded
from schemas.reading import Shape
from schemas.rows import Rows, read_rows
from schemas.task import Task
from schemas.texts import text_hash


class Rating(NamedTuple):
    """``marks`` has one for each criterion, and NaN where it is missing.

    A collected rating has the hash of the whole summary and of the text that was rated, the
    ``round`` of sheets that it came from and its ``code`` there.
    """

    id: str
    system: str
    run: str = ""
    snippet: str = ""
    annotator: str = ""
    round: str = ""
    code: str = ""
    summary_hash: str = ""
    text_hash: str = ""
    marks: tuple[float, ...] = ()

    @property
    def unit(self) -> tuple[str, ...]:
        """What was rated. Runs that share a text share its ratings."""
        whose = (self.text_hash,) if self.text_hash else (self.system, self.run, self.snippet)
        return self.id, *whose


FIELDS = Rating._fields[:-1]
_OTHER_NAMES = {"system": ("team",), "annotator": ("rater",)}


class Owner(NamedTuple):
    """Whose run a file is. ``only`` says that the team has no other."""

    team: str
    run: str
    only: bool

    def answers_to(self, system: str, run: str) -> bool:
        return folded(system) == folded(self.team) and (run == self.run if run else self.only)


@dataclass(frozen=True)
class Ratings:
    rows: tuple[Rating, ...]
    others: tuple[str, ...] = ()

    def of_run(self, summaries: Mapping[str, str], owner: Owner | None) -> list[Rating]:
        """The ratings of a run, given its summary for each scored id.

        Collected ratings apply where all the rated summaries are this run's, whoever sent it.
        Ratings without hashes apply by the names of the system and, if it has several, the run.
        """
        hashes = {id: text_hash(summaries[id]) for id in self._hashed_ids & summaries.keys()}
        found: dict[object, Rating] = {}
        for (system, run, _), rows in self._by_run.items():
            scored = [row for row in rows if row.id in summaries]
            if all(row.summary_hash for row in rows):
                if all(hashes[row.id] == row.summary_hash for row in scored):
                    found |= {
                        (row.id, row.snippet, row.annotator, row.round): row for row in scored
                    }
            elif owner and owner.answers_to(system, run):
                found |= {id(row): row for row in scored}
        return list(found.values())

    @cached_property
    def digest(self) -> str:
        """A hash of the marks and what they are about, whatever the order of the rows."""
        rows = sorted(repr((row.unit, row.annotator, row.marks)) for row in self.rows)
        return text_hash("\n".join(rows))[1:13] if rows else "none"

    @cached_property
    def _hashed_ids(self) -> set[str]:
        return {row.id for row in self.rows if row.summary_hash}

    @cached_property
    def _by_run(self) -> dict[tuple[str, str, str], list[Rating]]:
        runs = defaultdict(list)
        for row in self.rows:
            runs[row.system, row.run, row.round].append(row)
        return runs


def item_means(rows: Iterable[Rating], criterion: int) -> dict[str, float]:
    """For each item with a rating: the mean within each snippet, and then over its snippets."""
    marks: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if (mark := row.marks[criterion]) == mark:
            marks[row.id][row.snippet].append(mark)
    return {id: fmean(map(fmean, snippets.values())) for id, snippets in marks.items()}


def read_ratings(task: Task) -> Ratings:
    """The task's ratings; none while they have not been collected."""
    source = task.files.get("ratings")
    if source is None or (isinstance(source, Path) and not source.exists()):
        return Ratings(())
    columns = {name: (name, *_OTHER_NAMES.get(name, ())) for name in FIELDS}
    columns |= {name: (name,) for name in task.criteria} | {"id": task.columns["id"]}
    rows = read_rows(
        task, source, Shape("ratings", columns, (*FIELDS[:2], *task.criteria), FIELDS[2:])
    )
    marks = map(tuple, check_marks(rows).tolist())
    ratings = tuple(map(Rating, *map(rows.table.texts, FIELDS), marks))
    nameless = [row for row, rating in enumerate(ratings) if not rating.id or not rating.system]
    rows.complain(nameless, "the id or the system is blank", "Fill it in.")
    seen: dict[tuple[str, ...], int] = {}
    again = [n for n, r in enumerate(ratings) if r.annotator and seen.setdefault(r[:6], n) != n]
    cause = "an annotator rates the same text again"
    rows.complain(again, cause, "Keep one rating, or tell the texts apart in a snippet column.")
    rows.refuse_if_faulty()
    return Ratings(ratings, rows.table.others)


def check_marks(rows: Rows) -> Floats:
    """Rows by criteria. A blank cell is a missing rating; any other must be on the scale."""
    low, high = rows.task.scale
    columns = []
    for criterion in rows.task.criteria:
        cells, cell_of_row = distinct(rows.table.columns[criterion])
        marks = np.full(len(cells), np.nan)
        for number, text in enumerate(map(folded, cells)):
            if re.fullmatch(r"-?\d{1,9}", text) and low <= int(text) <= high:
                marks[number] = int(text)
        off = [number for number, cell in enumerate(cells) if cell and np.isnan(marks[number])]
        for number in off[:SHOWN]:
            cause = f"{criterion} is {quoted(cells[number])}, which is not on the scale"
            remedy = f"Give a whole number from {low} to {high}, or leave the cell blank."
            rows.complain(np.flatnonzero(cell_of_row == number), cause, remedy)
        columns.append(marks[cell_of_row])
    return np.column_stack(columns)
