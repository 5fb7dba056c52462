"""The command that runs a whole small task."""

from __future__ import annotations

from pathlib import Path

import click

import evaluator
from evaluator.cli.common import PATH, emit, tell


@click.command()
@click.option("--out", type=PATH, default="demo", help="The folder to build the task in.")
def demo(out: Path) -> None:
    """Run a small made-up shared task, from baselines to leaderboard.

    The folder stays, so that you can try the other commands in it.

    \b
    Example:
      evaluate demo && cd demo && evaluate score runs/Aspen/run1.csv
    """
    from evaluator.demo import build_demo

    build_demo(out, tell)
    emit(evaluator.rank(out), "text")
