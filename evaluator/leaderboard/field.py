"""Every team's runs, checked and scored."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

from evaluator.leaderboard.entries import Entry, find_entries
from evaluator.leaderboard.lineup import Lineup, Marked, by_team, dated
from evaluator.metrics import Pairs
from evaluator.ratings.owners import ownerless_notices, owners, unrated_notices
from evaluator.scorer import Scorer, values_of
from schemas.errors import InputError, counted, quoted, refusal
from schemas.gold import read_gold
from schemas.parallel import parallel_map
from schemas.progress import Progress, silent
from schemas.ratings import Owner
from schemas.runs import check_run
from schemas.task import Source, Task

Runs: TypeAlias = "str | PathLike[str] | Mapping[Any, Source] | Sequence[Entry]"


@dataclass(frozen=True, eq=False)
class Scored(Marked):
    pairs: Pairs
    notices: tuple[str, ...]


@dataclass(frozen=True)
class Refused:
    team: str
    run: str
    reason: str

    def __str__(self) -> str:
        name = self.team if self.run == self.team else f"{self.team} ({self.run})"
        return f"Refused, {name}: {self.reason}"


@dataclass(frozen=True, eq=False)
class Field(Lineup[Scored]):
    refused: tuple[Refused, ...]
    inputs: tuple[Path, ...]
    notices: tuple[str, ...]


def score_field(
    task: Task, runs: Runs | None, split: str | None = None, progress: Progress = silent
) -> Field:
    scorer = Scorer(task, read_gold(task, split))
    runs = task.runs_folder if runs is None else runs
    entries, notices = (
        find_entries(task, Path(runs)) if isinstance(runs, str | PathLike) else (_entries(runs), [])
    )
    elsewhere = [entry for entry in entries if entry.split not in (None, scorer.gold.split)]
    if elsewhere and split is None:
        entries = [entry for entry in entries if entry not in elsewhere]
        notices.append(
            f"Left out {counted(len(elsewhere), 'run')} of phases that score another split."
        )
    outcomes = parallel_map(
        partial(_score, scorer, owners(entries)), entries, "Scoring runs", progress
    )
    scored = [
        run
        for own in by_team(outcome for outcome in outcomes if isinstance(outcome, Scored))
        for run in (sorted(own, key=lambda run: str(run.entry.submitted_at)) if dated(own) else own)
    ]
    notices += [notice for run in scored for notice in run.notices] + _over_quota(task, scored)
    notices += unrated_notices(task, [run.metrics for run in scored])
    notices += ownerless_notices(task, entries)
    refused = tuple(outcome for outcome in outcomes if isinstance(outcome, Refused))
    paths = [runs, task.runs_folder, *(entry.source for entry in entries)]
    inputs = tuple(Path(path) for path in paths if isinstance(path, str | PathLike))
    return Field(scorer, tuple(scored), refused, task.inputs + inputs, (*scorer.notices, *notices))


def _entries(runs: Mapping[Any, Source] | Sequence[Entry]) -> list[Entry]:
    if isinstance(runs, Mapping):
        names = [key if isinstance(key, tuple) else (key, key) for key in runs]
        runs = [
            Entry(str(team), str(run), source)
            for (team, run), source in zip(names, runs.values(), strict=True)
        ]
    if len(runs) == 0 or not all(isinstance(entry, Entry) for entry in runs):
        remedy = "Pass a folder, a dict from each team to its run, or a list of Entry."
        raise refusal("the runs", "no team is named", remedy)
    return list(runs)


def _score(scorer: Scorer, owner: dict[Entry, Owner], entry: Entry) -> Scored | Refused:
    try:
        run = check_run(scorer.task, entry.source, scorer.gold.items)
    except InputError as error:
        # A board is published, so it names a file without the organizer's folders.
        path = str(entry.source) if entry.file else ""
        faults = [replace(f, source=f.source.replace(path, entry.file, 1)) for f in error.faults]
        return Refused(entry.team, entry.run, " ".join(map(str, faults)))
    pairs = scorer.pairs(run, owner[entry])
    return Scored(entry, values_of(scorer.measures, pairs), pairs, run.notices)


def _over_quota(task: Task, runs: Sequence[Scored]) -> list[str]:
    official = [phase for phase in task.phases if phase.official]
    if not official or not all(phase.quota for phase in official):
        return []
    quota = sum(phase.quota or 0 for phase in official)
    used = Counter(run.entry.team for run in runs if run.entry.status == "official")
    return [
        f"{quoted(team)} has {counted(count, 'official run')}, and the quota is {quota}. "
        "Remove those that should not count."
        for team, count in used.items()
        if count > quota
    ]
