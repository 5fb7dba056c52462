"""The time of ``evaluate release`` and ``evaluate audit`` on many texts.

python -m benchmarks.audit CAVES_FOLDER [SIZE ...]
"""

from __future__ import annotations

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.timing import once, print_heading, print_row, program


def texts_like(tweets: pd.Series, count: int, rng: np.random.Generator) -> list[str]:
    """Texts with the tweets' lengths, of runs of three words drawn from them."""
    words = " ".join(tweets).split()
    sizes = rng.choice(tweets.str.split().str.len() // 3 + 1, count)
    starts = (rng.integers(len(words) - 3, size=size) for size in sizes)
    return [" ".join(" ".join(words[n : n + 3]) for n in own) for own in starts]


def main() -> None:
    caves, *sizes = sys.argv[1:]
    train, rng = pd.read_csv(Path(caves, "train.csv")), np.random.default_rng(0)
    print_heading("Labelled texts", "Pool", "`init`", "`release`", "`audit`", "Peak memory")
    for size in map(int, sizes or (10_000, 100_000)):
        with TemporaryDirectory() as folder:
            labelled, pool = Path(folder, "all.csv"), Path(folder, "pool.csv")
            columns = {"text": texts_like(train.text, size, rng)}
            pd.DataFrame(columns | {"labels": rng.choice(train.labels, size)}).to_csv(labelled)
            pd.DataFrame({"text": texts_like(train.text, size, rng)}).to_csv(pool)
            timings = [
                once([program("evaluate"), *command])
                for command in (
                    ["init", "--from", labelled, "--out", folder],
                    ["release", "--task", folder, "--from", labelled, "--decoys", pool],
                    ["audit", "--task", folder],
                )
            ]
        memory = f"{max(timing.megabytes for timing in timings):,.0f} MB"
        print_row(f"{size:,}", f"{size:,}", *(f"{t.seconds:.1f} s" for t in timings), memory)


if __name__ == "__main__":
    main()
