"""A task's metrics bound to its gold. Every score in the product comes from here."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from evaluator.metrics import Measure, Pairs, metrics_of
from schemas.answers import Answers
from schemas.errors import listing, quoted
from schemas.gold import Gold
from schemas.runs import Run
from schemas.task import Task

RULES_VERSION = 1
"""Raised whenever the same files and settings could give another score."""


def measures_of(task: Task, gold: Answers) -> dict[str, Measure]:
    return {metric.name: metric.measure(task, gold) for metric in metrics_of(task)}


def values_of(measures: dict[str, Measure], pairs: Pairs) -> dict[str, float]:
    return {
        name: float(measure.value(pairs.statistics(measure.statistic).total))
        for name, measure in measures.items()
    }


@dataclass(frozen=True, eq=False)
class Scorer:
    task: Task
    gold: Gold

    @cached_property
    def measures(self) -> dict[str, Measure]:
        return measures_of(self.task, self.gold.answers)

    def pairs(self, run: Run) -> Pairs:
        """The run beside the gold. Decoys end here."""
        return Pairs.of(self.gold.answers, run.answers.select(self.gold.scored))

    @cached_property
    def signature(self) -> str:
        """All that a score depends on besides the run."""
        parts = [
            f"metrics:{','.join(self.measures)}",
            *dict.fromkeys(measure.setting for measure in self.measures.values()),
            f"unanswered:{self.task.unanswered}",
            f"split:{self.gold.split}" if self.gold.split else "",
            f"gold:{'sample-' if self.task.sample else ''}{self.gold.digest}",
            f"rules:{RULES_VERSION}",
        ]
        return "|".join(filter(None, parts))

    @cached_property
    def notices(self) -> tuple[str, ...]:
        """What the organizer should know about the gold. They are not for participants."""
        task, notices = self.task, self.task.notices + self.gold.notices
        counts = zip(task.labels, self.gold.answers.label_counts, strict=True)
        absent = [label for label, count in counts if not count]
        if not absent:
            return notices
        notice = f"{listing(list(map(quoted, absent)))} never occur{'s' * (len(absent) == 1)}"
        notice = f"The label{'s' * (len(absent) > 1)} {notice} in the scored gold."
        if set(absent) & set(task.average_over):
            notice += " A macro average counts each label of `average_over` that is absent as 0."
        elif any(name.startswith("macro_") for name in task.metrics):
            notice += " Macro averages leave such labels out."
        return (*notices, notice)
