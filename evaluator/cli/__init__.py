"""The ``evaluate`` command. Each subcommand imports what it needs, so that help is instant."""

import click

from evaluator.cli.common import Commands
from evaluator.cli.demo import demo
from evaluator.cli.publishing import publish, report
from evaluator.cli.ratings import ratings
from evaluator.cli.results import analyze, compare, leaderboard, score


@click.group(
    cls=Commands, commands=[score, compare, leaderboard, analyze, report, publish, ratings, demo]
)
@click.version_option(package_name="sharedtask")
def evaluate() -> None:
    """Score and rank the runs of a shared task, and publish the results."""


main = evaluate.run
