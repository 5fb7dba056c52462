"""The ``evaluate`` command. Each subcommand imports what it needs, so that help is instant."""

import click

from evaluator.cli.common import Commands
from evaluator.cli.demo import demo
from evaluator.cli.results import leaderboard, score


@click.group(cls=Commands, commands=[score, leaderboard, demo])
@click.version_option(package_name="sharedtask")
def evaluate() -> None:
    """Score and rank the runs of a shared task."""


main = evaluate.run
