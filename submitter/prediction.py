"""What a system's work comes to, whatever the kind of task."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from evaluator.metrics import Pairs
from evaluator.scorer import Scores, measures_of, values_of
from evaluator.statistics.intervals import Interval, intervals
from schemas.coded import Coded
from schemas.items import Items
from schemas.task import Task


@dataclass(frozen=True)
class DevScore:
    """Scores on items that the scored model has not seen: the dev set's, or held-out ones."""

    items: int
    held_out: bool
    metrics: Scores
    intervals: dict[str, Interval]

    @classmethod
    def of(cls, task: Task, gold: Coded[Any], run: Coded[Any], *, held_out: bool) -> DevScore:
        measures, pairs = measures_of(task, gold), Pairs.of(gold, run)
        return cls(len(gold), held_out, values_of(measures, pairs), intervals(measures, pairs))


@dataclass(frozen=True)
class Prediction:
    """``sources`` traces each item's snippets to their messages. ``saved`` gives a model's file."""

    items: Items
    cells: list[str]
    dev: DevScore | None
    settings: dict[str, Any]
    notices: list[str]
    sources: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    saved: Callable[[], bytes] | None = None
