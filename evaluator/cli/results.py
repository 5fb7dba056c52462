"""The commands that score and rank."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import evaluator
from evaluator.cli.common import PATH, emit, output_options, seed_option, task_options

split_option = click.option(
    "--split", help="Score the gold rows of this split.  [default: the last official phase's]"
)


@click.command()
@click.argument("file", type=PATH)
@task_options("test", "gold")
@split_option
@seed_option
@output_options
def score(
    file: Path,
    split: str | None,
    seed: int,
    format: str | None,
    out: Path | None,
    digits: int,
    **naming: Any,
) -> None:
    """Check a run and score it against the gold.

    Prints each metric with its 95% interval, the scores by label, the confusion matrix and a
    signature of all that the scores depend on. Decoys must be answered and are never scored.

    \b
    Example:
      evaluate score preds.csv --task task5 --test test.csv --gold gold.csv
    """
    from evaluator.tasks import task_of_run

    task = task_of_run(file, **naming)
    result = evaluator.score(task, file, split=split, seed=seed)
    emit(result, format, out, digits, (*task.inputs, file))


@click.command()
@task_options("test", "gold")
@click.option(
    "--runs", type=PATH, help="The folder of runs.  [default: runs, beside the task file]"
)
@click.option(
    "--per-team",
    type=click.Choice(["best", "last", "all"]),
    default="best",
    help="Which of a team's runs to rank.",
)
@click.option("--no-stats", is_flag=True, help="Leave out the intervals.")
@split_option
@seed_option
@output_options
def leaderboard(
    runs: Path | None,
    per_team: Any,
    no_stats: bool,
    split: str | None,
    seed: int,
    format: str | None,
    out: Path | None,
    digits: int,
    **naming: Any,
) -> None:
    """Rank the teams, with their mean and median.

    Runs are runs/<team>/<run>.csv or runs/<team>.csv, in any format that is read. runs/runs.csv
    may describe them and mark baselines and post-evaluation runs. A run that cannot be scored is
    listed with its reason.

    \b
    Example:
      evaluate leaderboard --task my-task --out board.md
    """
    from evaluator.leaderboard.entries import runs_folder

    task = evaluator.load_task(**naming)
    runs = runs or runs_folder(task)
    board = evaluator.rank(
        task, runs, per_team=per_team, stats=not no_stats, split=split, seed=seed
    )
    emit(board, format, out, digits, (*task.inputs, runs))
