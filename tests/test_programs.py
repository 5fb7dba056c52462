"""The commands as whole processes."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from tests.build import make_task, table, write

ROOT = Path(__file__).parent.parent


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", *arguments]
    errors = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in errors.splitlines()}


@pytest.mark.parametrize("line", ["evaluator --help", "submitter make --help", "submitter tasks"])
def test_help_imports_nothing_heavy(line):
    assert not imported_by(*line.split()) & {"numpy", "pyarrow"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.csv", table("xxyx")),
        ("r.jsonl", "".join(f'{{"id":"i{n}","label":["x"]}}\n' for n in "3210")),
    ],
)
def test_scoring_imports_nothing_that_would_double_its_time(name, content):
    make_task()
    imported = imported_by("evaluator", "score", write(name, content))
    assert "pyarrow" in imported and not imported & {"pandas", "scipy", "sklearn"}


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("schemas", {"evaluator", "baselines", "submitter"}),
        ("evaluator", {"baselines", "submitter"}),
        ("baselines", {"submitter"}),
    ],
)
def test_imports_go_one_way(package, forbidden):
    nodes = [n for p in (ROOT / package).rglob("*.py") for n in ast.walk(ast.parse(p.read_bytes()))]
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [
        alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names
    ]
    assert modules and not {module.partition(".")[0] for module in modules} & forbidden


def test_the_demo_runs_from_baselines_to_results_site(run):
    board = run("evaluate demo").stdout
    assert all(
        text in board for text in ("Aspen", "(baseline)", "Cedar *", "Median", "Refused, Fir")
    )
    assert "Aspen" in Path("demo/site/index.html").read_text()
    write("demo/runs/Fir.csv", Path("demo/runs/Elm/run1.csv").read_bytes())
    assert "Refused" not in run("evaluate demo").stdout
