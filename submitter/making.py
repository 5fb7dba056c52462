"""Training a system, and writing its run with a record of how it was made."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

from baselines import find_system
from evaluator.parallel import Progress, silent
from evaluator.result import Result, subject
from evaluator.scoring import metric_table
from evaluator.tables import Table
from evaluator.tasks import TaskLike, load_task
from schemas.errors import counted, refusal
from schemas.files import check_outputs, write_files
from schemas.runs import check_run
from schemas.task import Source
from schemas.writing import check_run_name, run_bytes
from submitter.classifying import classify
from submitter.prediction import DevScore
from submitter.record import record_bytes, record_path


@dataclass(frozen=True)
class Made(Result):
    """``predictions`` maps each test id to its answer. ``path`` is None if nothing was written.

    ``sources`` gives the message and the span of characters that each snippet of a summary is from.
    """

    task: str
    system: str
    seed: int
    path: Path | None
    dev: DevScore | None
    predictions: dict[str, str] = field(repr=False)
    settings: dict[str, Any] = field(repr=False)
    sources: dict[str, list[dict[str, Any]]] = field(repr=False)
    sample: bool = False
    notices: tuple[str, ...] = ()

    def tables(self) -> list[Table]:
        task = subject(self.task, self.sample)
        dev = self.dev or DevScore(0, True, {}, {})
        items = counted(dev.items, "held-out training item" if dev.held_out else "dev item")
        table = metric_table(f"{self.system} on {task}: {items}", dev.metrics, dev.intervals)
        if self.dev is None:
            table = replace(table, title=f"{self.system} on {task}, with no dev score", columns=())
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
    system: str | None = None,
    *,
    out: str | PathLike[str] | None = None,
    train: Source | None = None,
    dev: Source | None = None,
    test: Source | None = None,
    corpus: Source | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    model: str | PathLike[str] | None = None,
    save_model: str | PathLike[str] | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Made:
    """Train, score on dev, answer the test set and, with ``out``, write the checked run.

    The gold is never read. ``model`` names a saved model to use in place of training.
    """
    task = load_task(task, train=train, dev=dev, test=test, corpus=corpus)
    chosen = find_system(task, system)
    configured = chosen.configure(preset, settings or {})
    path, loaded, kept = (Path(name) if name else None for name in (out, model, save_model))
    if (loaded or kept) and not chosen.saves:
        raise refusal("--model", f"{chosen.name} has no model to save or load", "Leave it out.")
    inputs = (*task.inputs, *filter(None, [loaded]))
    if path:
        check_run_name(str(path))
        check_outputs([path], inputs)
    if kept:
        check_outputs([kept], (*inputs, path, record_path(path)) if path else inputs)
    if task.is_text:
        from submitter.summarizing import summarize

        prediction = summarize(task, chosen, configured, seed, loaded, progress)
    else:
        prediction = classify(task, chosen, seed, progress)
    items = prediction.items
    run = check_run(task, prediction.cells, items)
    made = Made(
        task.name,
        chosen.name,
        seed,
        path,
        prediction.dev,
        dict(zip(items.names(), prediction.cells, strict=True)),
        prediction.settings,
        prediction.sources,
        task.sample,
        (*task.notices, *items.notices, *prediction.notices, *run.notices),
    )
    files = {kept: prediction.saved()} if kept and prediction.saved else {}
    if path:
        files[path] = run_bytes(task, items, run.answers, path.name)
        files[record_path(path)] = record_bytes(task, made.to_dict(), files[path], loaded)
    write_files(files, inputs)
    return made
