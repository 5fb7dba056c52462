"""A metric is per-item statistics plus a function of their sums."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evaluator.metrics.statistics import Pairs, Statistics
from schemas.answers import Answers
from schemas.arrays import Floats
from schemas.task import Task


@dataclass(frozen=True, eq=False)
class Measure:
    """A metric as it applies to one gold. Higher is better.

    ``value`` maps sums of ``statistic``, along the last axis, to a score. It takes many sets of
    sums at once, and scaling the sums must not change it. ``right`` and ``wrong`` are the sums of
    a small prior of right and of wrong answers, which the two ends of an interval add.
    ``setting`` goes into the signature. ``proportion`` says that the score is a share of items
    that are each right or wrong, so that its interval is exact.
    """

    statistic: Callable[[Pairs], Statistics]
    value: Callable[[Floats], Floats]
    right: Floats
    wrong: Floats
    setting: str = ""
    proportion: bool = False
    gradient: Callable[[Floats], Floats] | None = None

    def slope(self, sums: Floats) -> Floats:
        """How the score moves with each sum: by ``gradient`` or, more slowly, by differences."""
        if self.gradient:
            return self.gradient(sums)
        step = 1e-4
        moved = self.value(sums[..., None, :] + step * np.eye(sums.shape[-1]))
        return (moved - self.value(sums)[..., None]) / step


@dataclass(frozen=True)
class Metric:
    """An entry of the registry. ``unmet`` gives the cause and remedy if a task cannot use it."""

    name: str
    description: str
    measure: Callable[[Task, Answers], Measure]
    unmet: Callable[[Task], tuple[str, str] | None] = lambda task: None


def ratio(part: Floats, whole: Floats) -> Floats:
    """``part / whole``, and 0 where both are 0."""
    return part / np.maximum(whole, 1e-30)
