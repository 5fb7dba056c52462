"""Training a system, and writing its run with a record of how it was made."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from baselines import Model, Training, find_system
from evaluator.metrics import Pairs
from evaluator.result import Result, subject
from evaluator.scorer import measures_of, values_of
from evaluator.scoring import metric_table
from evaluator.statistics.intervals import Interval, intervals
from evaluator.tables import Table
from evaluator.tasks import TaskLike, load_task
from schemas.errors import counted, listing, quoted
from schemas.examples import Examples, read_examples
from schemas.files import check_outputs, write_files
from schemas.items import read_test
from schemas.runs import check_run
from schemas.task import Source, Task
from schemas.writing import check_run_name, run_bytes
from submitter.record import record_bytes, record_path

_HELD_OUT_SHARE = 0.15
_FEWEST_TO_SPLIT = 20


@dataclass(frozen=True)
class DevScore:
    """Scores on items that the scored model has not seen: the dev set's, or held-out ones."""

    items: int
    held_out: bool
    metrics: dict[str, float]
    intervals: dict[str, Interval]


@dataclass(frozen=True)
class Made(Result):
    """``predictions`` maps each test id to its answer. ``path`` is None if nothing was written."""

    task: str
    system: str
    seed: int
    path: Path | None
    dev: DevScore | None
    predictions: dict[str, str] = field(repr=False)
    settings: dict[str, Any] = field(repr=False)
    sample: bool = False
    notices: tuple[str, ...] = ()

    def tables(self) -> list[Table]:
        task = subject(self.task, self.sample)
        dev = self.dev or DevScore(0, True, {}, {})
        items = counted(dev.items, "held-out training item" if dev.held_out else "dev item")
        table = metric_table(f"{self.system} on {task}: {items}", dev.metrics, dev.intervals)
        if self.path is None:
            return [table]
        answers = counted(len(self.predictions), "answer")
        wrote = f"Wrote {answers} to {self.path}, and its record to {record_path(self.path)}."
        return [replace(table, notes=(wrote,))]

    def to_dict(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "predictions"}
        return fields | {
            "path": self.path and str(self.path),
            "items": len(self.predictions),
            "dev": self.dev and vars(self.dev),
        }


def make(
    task: TaskLike,
    system: str = "linear",
    *,
    out: str | PathLike[str] | None = None,
    train: Source | None = None,
    dev: Source | None = None,
    test: Source | None = None,
    seed: int = 0,
    progress: Callable[[str], None] = lambda message: None,
) -> Made:
    """Train, score on dev, predict the test set and, with ``out``, write the checked run.

    The gold is never read. Without a dev set, a first model is scored on a held-out part of the
    training set, and the run comes from a second one trained on all of it.
    """
    task, chosen = load_task(task, train=train, dev=dev, test=test), find_system(system)
    path = None if out is None else Path(out)
    if path:
        check_run_name(str(path))
        check_outputs([path], task.inputs)
    examples, items = read_examples(task, "train"), read_test(task, texts=True)
    unseen, notices = _unseen_dev(task, examples)
    notices = [*task.notices, *examples.notices, *items.notices, *notices, *_absent(examples)]

    def trained(on: Examples) -> Model:
        progress(f"Training {system} on {counted(len(on), 'item')}.")
        return chosen.train(Training(task, on, seed, progress))

    model = trained(examples)
    scores = None
    if unseen:
        scores = _dev_score(task, model, unseen, held_out=False)
    elif len(examples) >= _FEWEST_TO_SPLIT:
        rest, part = _split(examples, seed)
        scores = _dev_score(task, trained(rest), part, held_out=True) if rest else None
    progress(f"Predicting {counted(len(items), 'item')}.")
    answers = model.predict(items.table.texts("text"))
    cells = answers.cells()
    run = check_run(task, cells, items)
    predictions = dict(zip(items.names(), cells, strict=True))
    made = Made(
        task.name,
        system,
        seed,
        path,
        scores,
        predictions,
        dict(model.settings),
        task.sample,
        (*notices, *run.notices),
    )
    if path:
        content = run_bytes(task, items, run.answers, path.name)
        record = record_bytes(task, made.to_dict(), content)
        write_files({path: content, record_path(path): record}, task.inputs)
    return made


def _unseen_dev(task: Task, examples: Examples) -> tuple[Examples | None, list[str]]:
    """The dev items that are not in the training set as well, and notices."""
    if "dev" not in task.files:
        return None, []
    dev = read_examples(task, "dev")
    seen = set(examples.texts)
    unseen = dev.select(np.flatnonzero([text not in seen for text in dev.texts]))
    if len(unseen) == len(dev):
        return dev, list(dev.notices)
    shared = counted(len(dev) - len(unseen), "dev text")
    return unseen, [*dev.notices, f"The dev score leaves out {shared} that the training set has."]


def _absent(examples: Examples) -> list[str]:
    absent = list(map(quoted, examples.answers.absent_labels()))
    return [f"No training item has the label {listing(absent)}."] if absent else []


def _split(examples: Examples, seed: int) -> tuple[Examples, Examples]:
    """Items to train on and items to score on. Equal texts stay on one side."""
    texts = list(dict.fromkeys(examples.texts))
    size = max(1, round(len(texts) * _HELD_OUT_SHARE))
    held = {texts[n] for n in np.random.default_rng(seed).permutation(len(texts))[:size]}
    out = np.array([text in held for text in examples.texts])
    return examples.select(np.flatnonzero(~out)), examples.select(np.flatnonzero(out))


def _dev_score(task: Task, model: Model, dev: Examples, *, held_out: bool) -> DevScore:
    measures = measures_of(task, dev.answers)
    pairs = Pairs.of(dev.answers, model.predict(dev.texts))
    return DevScore(len(dev), held_out, values_of(measures, pairs), intervals(measures, pairs))
