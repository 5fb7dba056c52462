"""Work spread over the cores, with word of its progress."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from schemas.progress import Progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_SECONDS_BETWEEN_REPORTS = 3
_MOST_THREADS = 8


def parallel_map(
    function: Callable[[Item], Outcome], items: Sequence[Item], what: str, progress: Progress
) -> list[Outcome]:
    """The outcomes in order. Work that is over in a few seconds reports nothing."""
    from concurrent.futures import ThreadPoolExecutor

    from threadpoolctl import threadpool_limits

    outcomes = []
    reported = time.monotonic()
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    # Each thread has a core, so BLAS must not start threads of its own.
    with threadpool_limits(1, "blas"):
        try:
            for outcome in pool.map(function, items):
                outcomes.append(outcome)
                if time.monotonic() - reported > _SECONDS_BETWEEN_REPORTS:
                    progress(f"{what}: {len(outcomes):,} of {len(items):,}.")
                    reported = time.monotonic()
        finally:
            pool.shutdown(cancel_futures=True)
    return outcomes
