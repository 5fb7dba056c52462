"""Intervals of macro-F1 by CompStats, at its defaults: ``compstats_intervals.py TASK``."""

import sys
from pathlib import Path

import numpy as np
from CompStats.measurements import CI
from CompStats.metrics import f1_score


def read(path: Path) -> np.ndarray:
    return np.array([int(line) if line.strip() else -1 for line in path.read_text().splitlines()])


task = Path(sys.argv[1])
gold = read(task / "private" / "gold.txt")
runs = {path.stem: read(path) for path in sorted((task / "runs").iterdir())}
performance = f1_score(gold, labels=np.unique(gold), average="macro", **runs)
for team, samples in performance.statistic_samples.calls.items():
    print(team, CI(samples))
