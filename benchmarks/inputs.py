"""Generated tasks to time. Run as a program, so that the timing process stays small."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd


def write_task(
    folder: Path,
    rows: int,
    ids: str = "integer",
    labels: int = 4,
    kind: str = "single-label",
    format: str = "csv",
    decoys: bool = False,
    teams: int = 1,
) -> None:
    """A task with shuffled runs that are right on 50 to 70% of the items."""
    rng = np.random.default_rng(rows + labels)
    numbers = pd.Series(rng.permutation(rows))
    keys = {
        "integer": lambda: numbers,
        "19-digit": lambda: numbers * 977 + 1_700_000_000_000_000_000,
        "text": lambda: "post_" + (numbers * 2_654_435_761 % 2**48).map("{:012x}".format),
    }[ids]()
    several = kind == "multi-label"
    names = np.array([f"tag{n}" if several else str(n) for n in range(labels)], object)

    def answers() -> np.ndarray:
        one, two = (names[rng.integers(labels, size=rows)] for _ in range(2))
        return np.where(several & (rng.random(rows) < 0.4) & (one != two), one + " " + two, one)

    gold = pd.DataFrame({"id": keys, "label": answers()})
    (folder / "runs").mkdir()
    _write(gold[: rows // 5] if decoys else gold, folder / f"gold.{format}")
    if decoys:
        text = "A post of about the usual length, with a comma, an emoji \U0001f642 and so on."
        _write(gold[["id"]].assign(text=text), folder / "test.csv")
    for team, skill in enumerate(np.linspace(0.7, 0.5, teams)):
        run = gold.assign(label=gold["label"].where(rng.random(rows) < skill, answers()))
        _write(run.sample(frac=1, random_state=rng), folder / "runs" / f"team{team}.{format}")
    task = {
        "name": "generated",
        "kind": kind,
        "labels": names.tolist(),
        "metrics": ["macro_f1", "macro_precision", "macro_recall", "accuracy"],
        "files": {"gold": f"gold.{format}"},
    }
    (folder / "task.yaml").write_text(json.dumps(task))


def _write(frame: pd.DataFrame, path: Path) -> None:
    if path.suffix == ".jsonl":
        frame.to_json(path, orient="records", lines=True)
    elif path.suffix == ".xlsx":
        frame.to_excel(path, index=False)
    else:
        frame.to_csv(path, index=False)


if __name__ == "__main__":
    write_task(Path(sys.argv[1]), **json.loads(sys.argv[2]))
