"""Scoring every run, choosing the ones that count, and ranking them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias, get_args

import numpy as np

from evaluator.leaderboard.board import TIE, Board, PerTeam, Refused, Standing
from evaluator.leaderboard.entries import Entry, find_entries, runs_folder
from evaluator.metrics import Pairs
from evaluator.scorer import Scorer, values_of
from evaluator.statistics.intervals import intervals
from evaluator.tasks import TaskLike, load_task
from schemas.errors import InputError, counted, quoted, refusal
from schemas.gold import read_gold
from schemas.runs import check_run
from schemas.task import Source, Task

Runs: TypeAlias = "str | PathLike[str] | Mapping[Any, Source] | Sequence[Entry]"


@dataclass(frozen=True, eq=False)
class Scored:
    entry: Entry
    pairs: Pairs
    metrics: dict[str, float]
    notices: tuple[str, ...]

    @property
    def score(self) -> float:
        return next(iter(self.metrics.values()))


def rank(
    task: TaskLike,
    runs: Runs | None = None,
    *,
    per_team: PerTeam = "best",
    stats: bool = True,
    gold: Source | None = None,
    test: Source | None = None,
    split: str | None = None,
    seed: int = 0,
) -> Board:
    """The leaderboard. A run that cannot be scored is listed as refused.

    ``runs`` is a folder, by default ``runs`` beside the task file; or a dict from a team, or a
    (team, run) pair, to its run; or a list of entries.
    """
    if per_team not in get_args(PerTeam):
        raise ValueError(f"per_team must be best, last or all, not {per_team!r}")
    task = load_task(task, gold=gold, test=test)
    scorer = Scorer(task, read_gold(task, split))
    entries, notices = _entries(task, runs)
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(partial(_score, scorer), entries))
    scored = [outcome for outcome in outcomes if isinstance(outcome, Scored)]
    counted_runs = _chosen([run for run in scored if run.entry.status == "official"], per_team)
    shown = scored
    if per_team != "all":
        late = _chosen([run for run in scored if run.entry.status == "post-evaluation"], per_team)
        shown = [*counted_runs, *late, *(run for run in scored if run.entry.baseline)]
    notices += [notice for run in scored for notice in run.notices]
    notices += _over_quota(task, scored) + _order_notices(scored, per_team)
    values = {name: [run.metrics[name] for run in counted_runs] for name in scorer.measures}
    return Board(
        task.name,
        task.title or task.name,
        len(scorer.gold),
        scorer.signature,
        per_team,
        mean={name: float(np.mean(of)) if of else None for name, of in values.items()},
        median={name: float(np.median(of)) if of else None for name, of in values.items()},
        rows=_standings(scorer, shown, set(counted_runs), seed if stats else None),
        refused=tuple(outcome for outcome in outcomes if isinstance(outcome, Refused)),
        sample=task.sample,
        notices=(*scorer.notices, *notices),
    )


def _entries(task: Task, runs: Runs | None) -> tuple[list[Entry], list[str]]:
    if runs is None or isinstance(runs, str | PathLike):
        return find_entries(task, Path(runs or runs_folder(task)))
    if isinstance(runs, Mapping):
        names = [key if isinstance(key, tuple) else (key, key) for key in runs]
        runs = [
            Entry(str(team), str(run), source)
            for (team, run), source in zip(names, runs.values(), strict=True)
        ]
    if not runs or not all(isinstance(entry, Entry) for entry in runs):
        remedy = "Pass a folder, a dict from each team to its run, or a list of Entry."
        raise refusal("the runs", "no team is named", remedy)
    return list(runs), []


def _score(scorer: Scorer, entry: Entry) -> Scored | Refused:
    try:
        run = check_run(scorer.task, entry.source, scorer.gold.items)
    except InputError as error:
        # A board is published, so it names a file without the organizer's folders.
        path = str(entry.source) if entry.file else ""
        faults = [replace(f, source=f.source.replace(path, entry.file, 1)) for f in error.faults]
        return Refused(entry.team, entry.run, " ".join(map(str, faults)))
    pairs = scorer.pairs(run)
    return Scored(entry, pairs, values_of(scorer.measures, pairs), run.notices)


def _by_team(runs: Sequence[Scored]) -> list[list[Scored]]:
    """Each team's runs, from its first to its last."""
    teams = defaultdict(list)
    for run in runs:
        teams[run.entry.team].append(run)
    return [
        sorted(own, key=lambda run: str(run.entry.submitted_at)) if _all_dated(own) else own
        for own in teams.values()
    ]


def _all_dated(runs: Sequence[Scored]) -> bool:
    return all(run.entry.submitted_at for run in runs)


def _chosen(runs: Sequence[Scored], per_team: PerTeam) -> list[Scored]:
    """One run a team: its last, or the first of its best."""
    if per_team == "last":
        return [own[-1] for own in _by_team(runs)]
    return [
        next(run for run in own if run.score >= max(other.score for other in own) - TIE)
        for own in _by_team(runs)
    ]


def _standings(
    scorer: Scorer, runs: Sequence[Scored], counted_runs: set[Scored], seed: int | None
) -> tuple[Standing, ...]:
    name, measure = next(iter(scorer.measures.items()))
    official = np.array([run.score for run in runs if run.entry.status == "official"])
    every = np.array([run.score for run in runs])

    def above(scores: np.ndarray, run: Scored) -> int:
        return int((scores > run.score + TIE).sum())

    return tuple(
        Standing(
            1 + above(official, run) if run.entry.status == "official" else None,
            run.entry.team,
            run.entry.run,
            run.metrics,
            None if seed is None else intervals({name: measure}, run.pairs, seed=seed)[name],
            run.entry.status,
            run in counted_runs,
            run.entry.description,
            run.entry.file,
        )
        for run in sorted(
            runs, key=lambda run: (above(every, run), run.entry.team.casefold(), run.entry.run)
        )
    )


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


def _order_notices(runs: Sequence[Scored], per_team: PerTeam) -> list[str]:
    teams = _by_team([run for run in runs if run.entry.status == "official"])
    if per_team != "last" or all(len(own) == 1 or _all_dated(own) for own in teams):
        return []
    return ["Without submitted_at, a team's last run is the last in runs.csv, or else by name."]
