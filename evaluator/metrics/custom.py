"""Two short ways to write a metric, which then has intervals and tests like any other."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from evaluator.metrics.by_item import gains, mean_measure
from evaluator.metrics.by_label import label_counts, split_counts
from evaluator.metrics.metric import Measure, Metric
from evaluator.metrics.statistics import Pairs, Statistics
from schemas.arrays import Floats
from schemas.task import Task


def item_metric(
    name: str, description: str, score: Callable[[Any, Any], float], *, text: bool = False
) -> Metric:
    """The mean over items of ``score(gold, answer)``, which goes from 0 to 1.

    It is given two labels, two sets of labels or, with ``text``, the references and the summary.
    An item with no answer scores 0.
    """

    def statistic(pairs: Pairs) -> Statistics:
        scores = np.zeros(len(pairs.counts))
        both = zip(pairs.gold.values(), pairs.run.values(), pairs.run.unanswered, strict=True)
        for place, (gold, answer, unanswered) in enumerate(both):
            if not unanswered:
                given = (gold.references, answer) if text else _labels(pairs, gold, answer)
                scores[place] = score(*given)
        if not ((scores >= 0) & (scores <= 1)).all():
            raise ValueError(f"the metric {name} gave an item a score outside 0 to 1")
        return gains(pairs, scores)

    return Metric(name, description, lambda task, gold: mean_measure(statistic), text=text)


def count_metric(
    name: str, description: str, value: Callable[[Floats, Floats, Floats], Floats]
) -> Metric:
    """``value(hits, false_alarms, misses)``, on arrays whose last axis is the task's labels.

    The counts may be weighted, so scaling all of them must not change the value. Higher is better.
    """

    def checked(sums: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            values = np.asarray(value(*split_counts(sums)), float)
        return np.where(np.isfinite(values), values, 0.0)

    def measure(task: Task, gold: object) -> Measure:
        prior, nothing = np.full(len(task.labels), 1 / len(task.labels)), np.zeros(len(task.labels))
        right, wrong = np.r_[prior, nothing, nothing], np.r_[nothing, prior, prior]
        return Measure(label_counts, checked, right, wrong)

    return Metric(name, description, measure)


def _labels(pairs: Pairs, *answers: int) -> list[Any]:
    vocabulary = pairs.gold.vocabulary
    names = map(vocabulary.names, answers)
    return [frozenset(own) if vocabulary.several else own[0] for own in names]
