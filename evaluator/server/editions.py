"""An edition: one version of a task's rules, test file and gold.

The database holds the edition in force. So a half-saved file in the folder changes nothing, and
every process scores against the same gold.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from evaluator.releasing.kit import KIT_NAME
from evaluator.scorer import Scorer, Scores, values_of
from evaluator.tasks import load_task
from schemas.files import NamedBytes, read_bytes
from schemas.gold import check_decoys_hidden, read_gold
from schemas.ratings import Owner
from schemas.runs import check_run
from schemas.task import Phase, Task
from schemas.task_file import read_task

KIT, TASK, _KIT_SOURCES = "kit", "task", "kit-sources"
_SCORING_FILES = ("test", "dev", "gold", "ratings")


@dataclass(frozen=True, eq=False)
class Edition:
    """``files`` holds each role's file, and ``local`` is the task as its folder has it."""

    files: Mapping[str, NamedBytes] = field(repr=False)
    local: Task

    @cached_property
    def task(self) -> Task:
        task = read_task(self.local.path, self.files[TASK].content)
        files = {role: self.files[role] for role in _SCORING_FILES if role in self.files}
        return load_task(replace(task, files=files))

    @cached_property
    def scorers(self) -> dict[str | None, Scorer]:
        """One for each split that a phase scores. A phase that names none scores all rows."""
        whole = replace(self.task, phases=())
        splits = dict.fromkeys(phase.split for phase in self.task.schedule)
        return {split: Scorer(whole, read_gold(whole, split)) for split in splits}

    @cached_property
    def digest(self) -> str:
        """It covers the signatures, so new scoring rules make a new edition of the same files."""
        parts = [scorer.signature for scorer in self.scorers.values()]
        parts += [f"{role} {_hash(self.files[role].content)}" for role in sorted(self.files)]
        return _hash("\n".join(parts).encode())

    def score(
        self, phase: Phase, file: NamedBytes, owner: Owner | None = None
    ) -> tuple[Scores, tuple[str, ...]]:
        """A run's scores, and the notices of its check, which never sees the gold."""
        scorer = self.scorers[phase.split]
        run = check_run(scorer.task, file, scorer.gold.items)
        return values_of(scorer.measures, scorer.pairs(run, owner)), run.notices


def folder_edition(task: Task, *, no_decoys: bool) -> Edition:
    """The edition that the task's folder holds now."""
    paths = {role: Path(str(source)) for role, source in task.files.items()} | {TASK: task.path}
    files = {
        role: NamedBytes(path.name, read_bytes(path))
        for role, path in paths.items()
        if role in (TASK, "test", "gold") or (role in _SCORING_FILES and path.exists())
    }
    check_decoys_hidden(task, no_decoys=no_decoys)
    others = [paths[role] for role in ("train", "corpus") if role in paths]
    sums = [_hash(read_bytes(path)) for path in others if path.exists()]
    files[_KIT_SOURCES] = NamedBytes("", " ".join([*sums, str(kit_withheld(task))]).encode())
    return Edition(files, task)


def kit_withheld(task: Task) -> bool:
    """Whether ``evaluate release`` packed no kit, as it does where its audit finds a leak."""
    released = (task.folder / "private" / "release.json").exists()
    return released and not (task.folder / KIT_NAME).exists()


def _hash(content: bytes) -> str:
    return sha256(content).hexdigest()
