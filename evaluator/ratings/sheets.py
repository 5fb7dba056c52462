"""Dealing summaries out to annotators, blind, and keeping the key."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from evaluator.leaderboard.field import Field, PerTeam, Runs, Scored, score_field
from evaluator.publishing.folders import check_apart, file_names
from evaluator.ratings.sheet_files import SHEET_FORMATS, Line, sheet_bytes
from evaluator.ratings.store import key_path, rated_task, read_key, sheets_folder, table_bytes
from evaluator.result import Result, subject
from evaluator.tables import Column, Row, Table
from evaluator.tasks import TaskLike
from schemas.columns import item_column, item_texts
from schemas.errors import counted, listing, refusal
from schemas.files import real, write_files
from schemas.labels import folded
from schemas.ratings import Rating
from schemas.task import Task
from schemas.texts import text_hash

_LETTERS = "bcdfghjkmnpqrstvwxz"


@dataclass(frozen=True)
class Sheets(Result):
    """``files`` and ``lines`` are by annotator."""

    task: str
    key: Path
    files: dict[str, Path]
    lines: dict[str, int] = field(repr=False)
    sample: bool = False
    notices: tuple[str, ...] = ()

    def tables(self) -> list[Table]:
        columns = (
            Column("annotator", "Annotator"),
            Column("lines", "Rows", "count"),
            Column("file", "Sheet"),
        )
        title = f"Rating sheets for {subject(self.task, self.sample)}"
        note = (
            f"Send each annotator their own sheet. Keep {self.key} private: it names the systems."
        )
        return [Table("sheets", title, columns, tuple(map(Row, self.to_dict()["sheets"])), (note,))]

    def to_dict(self) -> dict[str, Any]:
        sheets = [
            {"annotator": name, "lines": self.lines[name], "file": str(path)}
            for name, path in self.files.items()
        ]
        return {"task": self.task, "key": str(self.key), "sheets": sheets, "sample": self.sample}


def write_sheets(
    task: TaskLike,
    annotators: Sequence[str],
    runs: Runs | None = None,
    *,
    raters: int | None = None,
    items: int | None = None,
    out: str | PathLike[str] | None = None,
    format: str = "xlsx",
    per_team: PerTeam = "best",
    split: str | None = None,
    seed: int | None = None,
) -> Sheets:
    """Write a blind sheet for each annotator, and add this round to the private key.

    Each text goes to ``raters`` annotators, by default two. All of an item's summaries go to the
    same ones, so that a strict annotator costs every system alike. ``items`` rates a random sample
    of the scored items. Without ``seed``, nobody can replay the shuffle.
    """
    task = rated_task(task)
    annotators = [
        name.strip() for name in ([annotators] if isinstance(annotators, str) else annotators)
    ]
    raters = raters or min(2, len(annotators))
    _check_plan(annotators, raters, format)
    scored = score_field(task, runs, split)
    earlier = read_key(task)
    number = 1 + max((int(row.round) for row in earlier), default=0)
    rng = random.SystemRandom() if seed is None else random.Random(f"{seed} {number}")
    sheets: dict[str, list[Line]] = {name: [] for name in annotators}
    key = list(
        _deal(scored, _rated_runs(scored, per_team), sheets, raters, items, str(number), rng)
    )
    folder = Path(out) if out else sheets_folder(task) / f"round-{number}"
    names = file_names(name for name, lines in sheets.items() if lines)
    files = {name: folder / f"{names[name]}.{format}" for name in annotators if name in names}
    _check_place(task, folder, list(files.values()))
    contents = {path: sheet_bytes(task, sheets[name], format) for name, path in files.items()}
    write_files({key_path(task): table_bytes([*earlier, *key], ()), **contents}, scored.inputs)
    notices = [*task.notices, *map(str, scored.refused)]
    if idle := [name for name in annotators if name not in files]:
        notices.append(f"There are too few items to give {listing(idle)} a sheet.")
    lines = {name: len(sheets[name]) for name in files}
    return Sheets(task.name, key_path(task), files, lines, task.sample, tuple(notices))


def _check_plan(annotators: list[str], raters: int, format: str) -> None:
    if not all(annotators) or len(set(map(folded, annotators))) < max(1, len(annotators)):
        raise refusal("--annotators", "a name is blank or comes twice", "Write them as a,b,c.")
    if not 0 < raters <= len(annotators):
        cause = f"{counted(len(annotators), 'annotator')} cannot give {raters} ratings of one text"
        raise refusal("--raters", cause, "Name more annotators, or ask for fewer raters.")
    if format not in SHEET_FORMATS:
        raise ValueError(f"format must be xlsx or csv, not {format!r}")


def _check_place(task: Task, folder: Path, files: list[Path]) -> None:
    check_apart(folder, "rating sheets")
    if real(key_path(task)).is_relative_to(real(folder)):
        raise refusal(folder, "the key would lie among the sheets", "Choose another --out.")
    if there := [path.name for path in files if path.exists()]:
        cause = f"it holds {listing(there)}, which may be filled in"
        raise refusal(folder, cause, "Choose another --out.")


def _rated_runs(scored: Field, per_team: PerTeam) -> list[Scored]:
    """The counted runs, the baselines, and every run of a team that has none rated yet."""
    runs = [*scored.chosen(per_team), *scored.having("baseline")]
    done = {run.entry.team for run in scored.chosen(per_team)}
    unrated = scored.chosen("last", "unrated") if per_team == "last" else scored.having("unrated")
    runs += [run for run in unrated if run.entry.team not in done]
    if not scored.runs or not (runs or per_team == "all"):
        raise refusal("the runs", "none is valid", "`evaluate leaderboard` gives the reasons.")
    return list(scored.runs) if per_team == "all" else runs


def _deal(
    scored: Field,
    runs: list[Scored],
    sheets: dict[str, list[Line]],
    raters: int,
    items: int | None,
    round: str,
    rng: random.Random,
) -> Iterator[Rating]:
    """Fill the sheets, and yield the rows of the key. A text that runs share is rated once."""
    task, gold = scored.scorer.task, scored.scorer.gold.answers.values()
    about, summaries = _about(scored), [run.pairs.answers().values() for run in runs]
    annotators = list(sheets)
    chosen = rng.sample(range(len(gold)), min(items or len(gold), len(gold)))
    blocks: dict[str, list[list[Line]]] = {name: [] for name in annotators}
    for turn, item in enumerate(chosen):
        id, references = gold[item]
        panel = [annotators[(turn * raters + seat) % len(annotators)] for seat in range(raters)]
        lines: dict[str, dict[str, Line]] = {name: {} for name in panel}
        for run, own in zip(runs, summaries, strict=True):
            whole = Rating(
                id, run.entry.team, run.entry.run, round=round, summary_hash=text_hash(own[item])
            )
            if not own[item]:
                yield whole
                continue
            by_line = task.rated_unit == "snippet"
            for place, text in enumerate(own[item].split("\n") if by_line else [own[item]], 1):
                part = whole._replace(
                    snippet=str(place) if by_line else "", text_hash=text_hash(text)
                )
                for name in panel:
                    new = Line("".join(rng.choices(_LETTERS, k=10)), about[item], references, text)
                    line = lines[name].setdefault(part.text_hash, new)
                    yield part._replace(annotator=name, code=line.code)
        for name in panel:
            blocks[name].append(rng.sample(list(lines[name].values()), len(lines[name])))
    for name, own_blocks in blocks.items():
        rng.shuffle(own_blocks)
        sheets[name] += [line for block in own_blocks for line in block]


def _about(scored: Field) -> list[str]:
    """What each scored item asks for: its tags, or else its text."""
    task, gold = scored.scorer.task, scored.scorer.gold
    if task.factors and "test" in task.files:
        tags = [item_column(task, gold, [factor]).to_pylist() for factor in task.factors]
        return [
            "\n".join(
                f"{name}: {tag or 'any'}" for name, tag in zip(task.factors, own, strict=True)
            )
            for own in zip(*tags, strict=True)
        ]
    texts = item_texts(task, gold)
    return [""] * len(gold) if texts is None else texts.to_pylist()
