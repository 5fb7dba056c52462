"""A small shared task to try the organizers' commands on.

Its teams run ``submit make`` as a program, as participants do.
"""

from __future__ import annotations

import csv
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from schemas.errors import refusal
from schemas.task_file import BUILTIN_FOLDER

_MARKER = ".made-by-evaluate-demo"
_TASK = """\
name: demo
title: Demo on the made-up sample of task3, with made-up teams
kind: single-label
labels: {0: unrelated, 1: positive effect, 2: neutral or no effect, 3: negative effect}
metrics: [macro_f1, macro_precision, macro_recall, accuracy]
phases:
  - {name: evaluation, quota: 3}
  - {name: post-evaluation, official: false}
"""


@dataclass(frozen=True)
class _Plan:
    team: str
    run: str
    system: str = "linear"
    posts: int = 400
    phase: str = "evaluation"

    @property
    def file(self) -> str:
        return f"{self.team}/{self.run}.csv"

    @property
    def description(self) -> str:
        return f"{self.system}, trained on {self.posts} posts"


_PLANS = (
    _Plan("Aspen", "run1"),
    _Plan("Birch", "run1", posts=60),
    _Plan("Birch", "run2", posts=220),
    _Plan("Cedar", "run1", posts=90),
    _Plan("Cedar", "late", posts=300, phase="post-evaluation"),
    _Plan("Dogwood", "run1", posts=45),
    _Plan("Elm", "run1", posts=16),
    _Plan("Organizers", "majority", "majority"),
    _Plan("Organizers", "random", "random"),
)


def build_demo(folder: Path, progress: Callable[[str], None]) -> None:
    """Fill ``folder`` with a task and its teams' runs. It must be new, empty or an earlier demo."""
    if folder.exists() and not (folder / _MARKER).exists() and any(folder.iterdir()):
        raise refusal(folder, "the folder is in use", "Name a new or empty one with --out.")
    sample = BUILTIN_FOLDER / "task3" / "sample"
    (folder / "private").mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    (folder / "task.yaml").write_text(_TASK)
    for name in ("train.csv", "dev.csv", "test.csv", "private/gold.csv"):
        shutil.copyfile(sample / Path(name).name, folder / name)
    with ThreadPoolExecutor(2) as pool:
        for plan in pool.map(lambda plan: _make(folder, plan), _PLANS):
            progress(f"{plan.team} made {plan.file}: {plan.description}.")
    whole = (folder / "runs" / _PLANS[0].file).read_text().splitlines(keepends=True)
    (folder / "runs" / "Fir.csv").write_text("".join(whole[:-2]))
    progress("Fir sent a run with two rows missing.")
    with (folder / "runs" / "runs.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [
                ("file", "description", "phase", "baseline"),
                *((p.file, p.description, p.phase, p.system != "linear") for p in _PLANS),
                ("Fir.csv", "", "evaluation", False),
            ]
        )


def _make(folder: Path, plan: _Plan) -> _Plan:
    with TemporaryDirectory() as scratch:
        train = Path(scratch) / "train.csv"
        lines = (folder / "train.csv").read_text().splitlines(keepends=True)
        train.write_text("".join(lines[: 1 + plan.posts]))
        options = {
            "task": folder,
            "system": plan.system,
            "train": train,
            "out": folder / "runs" / plan.file,
        }
        command = [sys.executable, "-P", "-m", "submitter", "make"]
        command += [f"--{name}={value}" for name, value in options.items()]
        made = subprocess.run(command, capture_output=True, text=True, check=False)
    if made.returncode:
        raise refusal(plan.file, f"submit make failed: {made.stderr.strip()}")
    return plan
