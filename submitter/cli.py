"""The ``submit`` command. Each subcommand imports what it needs, so that help is instant."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import evaluator
import submitter
from baselines import SYSTEMS
from evaluator.cli.common import PATH, Commands, seed_option, task_options, tell
from evaluator.cli.output import Output, text_or_json_option
from evaluator.tables import Column, Row, Table, as_json, render


@click.group(cls=Commands)
@click.version_option(package_name="sharedtask")
def submit() -> None:
    """Make, check and pack a run for a shared task."""


@submit.command()
@click.argument("name", required=False)
@click.option("--task", hidden=True)
@click.option(
    "--schema", is_flag=True, help="Print the JSON Schema of a run's row or, alone, of a task file."
)
@text_or_json_option
def tasks(name: str | None, task: str | None, schema: bool, format: str) -> None:
    """List the built-in tasks, or show a task's rules, labels and format.

    NAME is a built-in task, a task folder or a task file.

    \b
    Example:
      submit tasks task5 --schema
    """
    from schemas.description import describe, row_schema, summary
    from schemas.task_file import builtin_names, builtin_task, find_task, task_schema

    name = name or task
    found = [find_task(name)] if name else list(map(builtin_task, builtin_names()))
    summaries = list(map(summary, found))
    if schema:
        click.echo(as_json.dump(row_schema(found[0]) if name else task_schema()), nl=False)
    elif format == "json":
        click.echo(as_json.dump(summaries[0] if name else summaries), nl=False)
    elif name:
        click.echo(describe(found[0]))
    else:
        columns = Column("name", "Task"), Column("kind", "Kind"), Column("title", "Title")
        notes = ("Each has a made-up sample. `submit tasks NAME` shows its rules.",)
        table = Table("tasks", "Built-in tasks", columns, tuple(map(Row, summaries)), notes)
        click.echo(render([table], "text").decode(), nl=False)


@submit.command()
@task_options("train", "dev", "test")
@click.option(
    "--system",
    type=click.Choice(list(SYSTEMS)),
    default="linear",
    help=" ".join(f"{system.name}: {system.description}." for system in SYSTEMS.values()),
)
@click.option("--out", type=PATH, default="preds.csv", help="The run; its extension is its format.")
@seed_option
@text_or_json_option
def make(system: str, out: Path, seed: int, format: str, **naming: Any) -> None:
    """Train a baseline, score it on dev, and write its checked run.

    A record of how the run was made is written beside it. The gold is never read.

    \b
    Example:
      submit make --task task5 --train train.csv --dev dev.csv --test test.csv
    """
    task = evaluator.load_task(**naming)
    Output(format).emit(submitter.make(task, system, out=out, seed=seed, progress=tell))


@submit.command()
@click.argument("file", type=PATH)
@task_options("test")
@text_or_json_option
def check(file: Path, format: str, **naming: Any) -> None:
    """Check a run as the organizers will, and list all of its faults.

    \b
    Example:
      submit check preds.csv --task task5 --test test.csv
    """
    from evaluator.tasks import task_of_run

    Output(format).emit(evaluator.check(task_of_run(file, **naming), file))


@submit.command()
@click.argument("file", type=PATH)
@task_options("test")
@click.option(
    "--out", type=PATH, default="submission.zip", help="The zip or, by its extension, a bare table."
)
@text_or_json_option
def pack(file: Path, out: Path, format: str, **naming: Any) -> None:
    """Check a run and write it as the official zip.

    \b
    Example:
      submit pack preds.csv --task task5 --test test.csv
    """
    from evaluator.tasks import task_of_run

    task = task_of_run(file, **naming)
    Output(format).emit(submitter.pack(task, file, out))
    tell(f"Wrote {out}, which holds {task.run_file}." if out.suffix == ".zip" else f"Wrote {out}.")


main = submit.run
