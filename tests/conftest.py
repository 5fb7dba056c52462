import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from evaluator.cli import evaluate
from submitter.cli import submit

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def needs():
    """Skip for want of something, except in CI, where everything must be there."""

    def check(present, reason):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def data(needs, pytestconfig):
    folder = pytestconfig.invocation_params.dir / os.environ.get("SHAREDTASK_DATA", "-")
    needs(folder.is_dir(), "SHAREDTASK_DATA does not name the folder of real tasks")
    return Path(folder).resolve()


@pytest.fixture
def run():
    """Run a command line. An exception that would be a traceback fails the test."""

    def invoke(line, *more, status=0):
        program, *arguments = line.split()
        command = {"submit": submit, "evaluate": evaluate}[program]
        result = CliRunner().invoke(command, [*arguments, *map(str, more)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def run_json(run):
    return lambda line, *more: json.loads(run(line, *more, "--format", "json").stdout)
