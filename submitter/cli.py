"""The ``submit`` command. Each subcommand imports what it needs, so that help is instant."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

import evaluator
import submitter
from baselines import SYSTEMS
from evaluator.cli.common import PATH, Commands, seed_option, task_options, tell
from evaluator.cli.output import Output, output_options, text_or_json_option
from evaluator.cli.results import take_task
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


def _pairs(context: click.Context, option: click.Parameter, values: list[str]) -> dict[str, str]:
    if not all("=" in value for value in values):
        raise click.BadParameter("write it as NAME=VALUE")
    return dict(value.split("=", 1) for value in values)


@submit.command()
@task_options("train", "dev", "test", "corpus")
@click.option(
    "--system",
    type=click.Choice(list(SYSTEMS)),
    help=" ".join(f"{system.name}: {system.description}." for system in SYSTEMS.values())
    + "  [default: linear; flda for a tagged corpus]",
)
@click.option(
    "--preset",
    type=click.Choice(sorted({name for system in SYSTEMS.values() for name in system.presets})),
    help="A study's settings for the system.",
)
@click.option(
    "--set",
    "settings",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_pairs,
    help="Change a setting.",
)
@click.option("--model", type=PATH, help="Use this saved model in place of training.")
@click.option("--save-model", type=PATH, help="Save the model to this file.")
@click.option("--out", type=PATH, default="preds.csv", help="The run; its extension is its format.")
@seed_option
@text_or_json_option
def make(format: str, **settings: Any) -> None:
    """Train a baseline, score it on dev, and write its checked run.

    A record of how the run was made is written beside it. The gold is never read.

    \b
    Example:
      submit make --task task5 --train train.csv --dev dev.csv --test test.csv
    """
    Output(format).emit(submitter.make(take_task(settings), progress=tell, **settings))


@submit.command()
@click.argument("model", type=PATH)
@click.option("--words", type=click.IntRange(1), default=10, help="Words for each topic.")
@output_options
def topics(model: Path, words: int, output: Output) -> None:
    """Show the top words of each component and tuple of a saved flda model.

    As HTML, they make a page.

    \b
    Example:
      submit topics model.npz --out topics.html
    """
    output.emit(submitter.topics(model, words=words), [model])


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
    Output(format).emit(evaluator.check(take_task(naming, file), file))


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
    task = take_task(naming, file)
    Output(format).emit(submitter.pack(task, file, out))
    tell(f"Wrote {out}, which holds {task.run_file}." if out.suffix == ".zip" else f"Wrote {out}.")


main = submit.run
