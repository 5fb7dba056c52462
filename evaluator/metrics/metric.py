"""A metric is per-item statistics plus a function of their sums."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from evaluator.metrics.statistics import Pairs, Statistics
from schemas.arrays import Floats
from schemas.task import Task

_BLOCK_CELLS = 1 << 22


@dataclass(frozen=True, eq=False)
class Measure:
    """A metric as it applies to one gold. Higher is better.

    ``value`` maps sums of ``statistic``, along the last axis, to a score. It takes many sets of
    sums at once, and scaling the sums must not change it. ``right`` and ``wrong`` are the sums of
    a small prior of right and of wrong answers, which the two ends of an interval add.
    ``setting`` goes into the signature. ``proportion`` says that the score is a share of items
    that are each right or wrong, so that its interval is exact. ``partial`` says that an item may
    have no score, and then has only zeros.
    """

    statistic: Callable[[Pairs], Statistics]
    value: Callable[[Floats], Floats]
    right: Floats
    wrong: Floats
    setting: str = ""
    proportion: bool = False
    partial: bool = False
    gradient: Callable[[Floats], Floats] | None = None

    def score(self, sums: Floats) -> float | None:
        """The value of one set of sums, or None if no item in it has a score."""
        return None if self.partial and not sums.any() else float(self.value(sums))

    def slope(self, sums: Floats) -> Floats:
        """How the score moves with each sum: by ``gradient`` or, more slowly, by differences."""
        if self.gradient:
            return self.gradient(sums)
        step, rows = 1e-4, np.atleast_2d(sums)
        steps = step * np.eye(rows.shape[1])
        blocks = np.array_split(rows, min(len(rows), 1 + len(rows) * steps.size // _BLOCK_CELLS))
        moved = np.concatenate([self.value(block[:, None] + steps) for block in blocks])
        return (moved.reshape(sums.shape) - self.value(sums)[..., None]) / step


@dataclass(frozen=True)
class Metric:
    """An entry of the registry, for classification or for ``text``.

    ``measure`` takes the task and its gold answers. ``unmet`` gives the cause and the remedy if a
    task cannot use the metric.
    """

    name: str
    description: str
    measure: Callable[[Task, Any], Measure]
    unmet: Callable[[Task], tuple[str, str] | None] = lambda task: None
    text: bool = False


def ratio(part: Floats, whole: Floats) -> Floats:
    """``part / whole``, and 0 where both are 0."""
    return part / np.maximum(whole, 1e-30)
