"""From scored runs to a board: the runs that count, their ranks and their statistics."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evaluator.breakdown import label_scores
from evaluator.leaderboard.board import Board, Standing
from evaluator.leaderboard.field import Field, PerTeam, Runs, Scored, score_field
from evaluator.metrics import metrics_of
from evaluator.parallel import Progress, parallel_map, silent
from evaluator.scorer import Scorer
from evaluator.statistics.intervals import Interval, intervals
from evaluator.statistics.permutation import TIE
from evaluator.statistics.wins import Wins, find_wins
from evaluator.tasks import TaskLike, load_task
from schemas.task import Source

_UNDATED = "Without submitted_at, a team's last run is the last in runs.csv, or else by name."


def rank(
    task: TaskLike,
    runs: Runs | None = None,
    *,
    per_team: PerTeam = "best",
    stats: bool = True,
    metric: str | None = None,
    gold: Source | None = None,
    test: Source | None = None,
    split: str | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Board:
    """The leaderboard. A run that cannot be scored is listed as refused.

    ``runs`` is a folder, by default ``runs`` beside the task file; or a dict from a team, or a
    (team, run) pair, to its run; or a list of entries.
    """
    task = load_task(task, gold=gold, test=test, metric=metric)
    field = score_field(task, runs, split, progress)
    scorer, counted = field.scorer, field.chosen(per_team)
    every = _standings(field.runs, field, counted)
    shown = every
    if per_team != "all":
        others = [*field.chosen(per_team, "post-evaluation"), *field.having("baseline")]
        rated = {run.entry.team for run in counted}
        others += [run for run in field.chosen(per_team, "unrated") if run.entry.team not in rated]
        shown = _standings([*counted, *others], field, counted)
    wins = None
    if stats:
        shown, wins = _with_statistics(scorer, shown, seed, progress)
    values = {
        name: [score for run in counted if (score := run.metrics[name]) is not None]
        for name in task.metrics
    }
    return Board(
        task.name,
        task.title or task.name,
        len(scorer.gold),
        scorer.signature,
        per_team,
        mean={name: float(np.mean(of)) if of else None for name, of in values.items()},
        median={name: float(np.median(of)) if of else None for name, of in values.items()},
        rows=tuple(shown.values()),
        runs=tuple(every.values()),
        refused=field.refused,
        wins=wins,
        labels=task.labels,
        descriptions={metric.name: metric.description for metric in metrics_of(task)},
        rated_note=scorer.rated_note(run.pairs for run in shown),
        units=len(scorer.gold) if scorer.groups is None else int(scorer.groups.max()) + 1,
        grouped_by=task.columns.get("group", (None,))[0],
        published=() if task.sample else task.published,
        disclose=task.disclose,
        reasons_name_scored_ids=scorer.gold.items.stand_in and task.has_ids,
        inputs=field.inputs,
        sample=task.sample,
        notices=(*field.notices, *[_UNDATED] * (per_team == "last" and field.undated)),
    )


def _standings(
    runs: Sequence[Scored], field: Field, counted: Sequence[Scored]
) -> dict[Scored, Standing]:
    """The runs from best to worst, with the official ones ranked among themselves."""
    scores = np.array([run.score for run in runs])
    official = scores[[run.status == "official" for run in runs]]
    numbers, counting = field.numbers(), set(counted)

    def place(run: Scored) -> tuple[int, bool, str, str]:
        above = int((scores > run.score + TIE).sum())
        return above, run.status != "official", run.entry.team.casefold(), run.entry.run

    return {
        run: Standing(
            1 + int((official > run.score + TIE).sum()) if run.status == "official" else None,
            run.entry.team,
            run.entry.run,
            run.metrics,
            status=run.status,
            counted=run in counting,
            description=run.entry.description,
            file=run.entry.file,
            number=numbers[run],
            by_label=tuple(score for score in label_scores(run.pairs) if score.support),
        )
        for run in sorted(runs, key=place)
    }


def _with_statistics(
    scorer: Scorer, rows: dict[Scored, Standing], seed: int, progress: Progress
) -> tuple[dict[Scored, Standing], Wins | None]:
    measure, groups = scorer.ranking, scorer.groups

    def interval(run: Scored) -> Interval | None:
        return intervals({"": measure}, run.pairs, groups, seed).get("")

    spans = parallel_map(interval, list(rows), "Drawing intervals", progress)
    rows = {run: replace(rows[run], interval=span) for run, span in zip(rows, spans, strict=True)}
    ranked = [run for run, row in rows.items() if row.rank]
    if not ranked:
        return rows, None
    statistics = [run.pairs.once(measure.statistic) for run in ranked]
    wins = find_wins(measure, statistics, scorer.units, groups, seed, progress)
    for run, span, tier in zip(ranked, wins.rank_ranges(), wins.tiers(), strict=True):
        rows[run] = replace(rows[run], rank_range=span, tier=tier)
    return rows, wins
