"""``evaluate score`` beside a pandas and scikit-learn script. Case numbers pick cases."""

from __future__ import annotations

import json
import sys
from math import isclose
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.timing import PEERS, once, print_heading, print_row, program, side_by_side

CASES: list[dict[str, Any]] = [
    {"rows": 10_000, "ids": "integer"},
    {"rows": 10_000, "ids": "text"},
    {"rows": 2_000_000, "ids": "integer"},
    {"rows": 2_000_000, "ids": "19-digit"},
    {"rows": 2_000_000, "ids": "text"},
    {"rows": 10_000, "ids": "19-digit", "decoys": True},
    {"rows": 10_000, "kind": "multi-label", "labels": 56},
    {"rows": 2_000_000, "kind": "multi-label", "labels": 56},
    {"rows": 10_000, "labels": 1_000},
    {"rows": 2_000_000, "labels": 1_000},
    {"rows": 10_000, "format": "jsonl"},
    {"rows": 2_000_000, "format": "jsonl"},
    {"rows": 10_000, "format": "xlsx"},
    {"rows": 200_000, "format": "xlsx"},
]


def describe(case: dict[str, Any]) -> str:
    words = {
        "rows": "{:,} rows",
        "ids": "{} ids",
        "labels": "{:,} labels",
        "teams": "{:,} teams",
        "decoys": "80% decoys in a test file",
    }
    return ", ".join(words.get(key, "{}").format(value) for key, value in case.items())


def measure(case: dict[str, Any], folder: Path) -> None:
    once([sys.executable, "-m", "benchmarks.inputs", folder, json.dumps(case)])
    gold, run = next(folder.glob("gold.*")), next(folder.glob("runs/*"))
    command = [program("evaluate"), "score", run, "--task", folder]
    script = [sys.executable, PEERS / "pandas_score.py", gold, run, case.get("kind", "")]
    scores = json.loads(once([*command, "--format", "json"]).output)["metrics"]
    ours, peer = side_by_side([command, script], 7 if case["rows"] <= 10_000 else 3)
    if not all(isclose(scores[name], value) for name, value in json.loads(peer.output).items()):
        raise RuntimeError(f"The scores differ: {scores} and {peer.output}")
    times = f"{ours.seconds:.2f} s", f"{peer.seconds:.2f} s", f"{peer.seconds / ours.seconds:.1f}"
    print_row(describe(case), *times, f"{ours.megabytes:.0f} MB", f"{peer.megabytes:.0f} MB")


if __name__ == "__main__":
    print_heading("Input", "Ours", "Script", "Times as fast", "Our memory", "Script's memory")
    for case in [CASES[int(number)] for number in sys.argv[1:]] or CASES:
        with TemporaryDirectory() as folder:
            measure(case, Path(folder))
