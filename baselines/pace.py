"""Saying how long some work will take, and now and then how far it has come."""

from __future__ import annotations

import time

from schemas.errors import counted
from schemas.progress import Progress

_FIRST_AFTER, _FEWEST_PIECES = 3, 3
_LEAST_BETWEEN, _MOST_BETWEEN, _REPORTS = 10, 300, 30


class Pace:
    """The first piece of work is not timed, since it includes warming up."""

    def __init__(self, work: float, progress: Progress) -> None:
        self._left, self._progress = work, progress
        self._timed, self._pieces = 0.0, 0
        self._start = self._due = 0.0

    def advance(self, work: float, where: str) -> None:
        now = time.monotonic()
        self._left -= work
        self._pieces += 1
        if self._pieces == 1:
            self._start, self._due = now, now + _FIRST_AFTER
            return
        self._timed += work
        if now >= self._due and self._pieces > _FEWEST_PIECES and self._left > 0:
            left = self._left * (now - self._start) / self._timed
            self._progress(f"{where}: about {duration(left)} left.")
            between = (now - self._start + left) / _REPORTS
            self._due = now + min(max(between, _LEAST_BETWEEN), _MOST_BETWEEN)


def duration(seconds: float) -> str:
    for size, unit in ((86_400, "day"), (3_600, "hour"), (60, "minute")):
        if seconds >= 2 * size:
            return counted(round(seconds / size), unit)
    return counted(max(1, round(seconds)), "second")
