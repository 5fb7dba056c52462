"""Writing a task's released and private files, auditing them, and packing the kit."""

from __future__ import annotations

import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from hashlib import sha256
from os import PathLike
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from evaluator.auditing.checks import audit
from evaluator.auditing.findings import Audit
from evaluator.releasing.composing import Plan, compose
from evaluator.releasing.kit import KIT_NAME, export_kit
from evaluator.releasing.secret import Secret
from evaluator.releasing.sources import read_labelled, read_pool
from evaluator.result import Result
from evaluator.tables import Column, Row, Table
from evaluator.tasks import TaskLike, load_task
from schemas.errors import listing, quoted, refusal
from schemas.files import check_outputs, read_bytes, real, write_files
from schemas.labels import folded
from schemas.progress import Progress, silent
from schemas.task import Source, Task
from schemas.task_file import USUAL_FILES, read_document
from schemas.writing import check_table_name, table_bytes

_HOLDS = {
    "train": "Released",
    "dev": "Released",
    "test": "Released: the scored items and any decoys, shuffled",
    "gold": "Private: the scored items' answers",
    "ids": "Private: where each test row came from",
}


@dataclass(frozen=True)
class Release(Result):
    """``rows`` counts those of each file. ``kit`` is None where the audit found a leak."""

    task: str
    files: dict[str, Path]
    rows: dict[str, int]
    kit: Path | None
    audit: Audit = field(repr=False)
    notices: tuple[str, ...] = ()

    def tables(self) -> list[Table]:
        columns = Column("file", "File"), Column("rows", "Rows", "count"), Column("holds", "Holds")
        rows = tuple(
            Row({"file": str(self.files[role]), "rows": count, "holds": _HOLDS[role]})
            for role, count in self.rows.items()
        )
        note = f"Give participants {self.kit} and nothing else. Keep a copy of the private folder."
        if self.kit is None:
            note = (
                "No kit was packed, because of the leak below. Mend it and release again with "
                "--force or, to accept it, run `evaluate export kit`."
            )
        return [
            Table("files", f"Release of {self.task}", columns, rows, (note,)),
            *self.audit.tables(),
        ]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "files": {role: str(path) for role, path in self.files.items()},
            "kit": self.kit and str(self.kit),
            "audit": self.audit.to_dict(),
        }


def release(
    task: TaskLike | None,
    source: Source,
    *,
    decoys: Source | None = None,
    test_size: int | None = None,
    scored: float | None = None,
    dev_size: float | None = None,
    keep: Sequence[str] = (),
    keep_ids: bool = False,
    force: bool = False,
    progress: Progress = silent,
) -> Release:
    """Split the labelled items, hide the scored ones among decoys, and audit the result.

    The same files and options give the same release for as long as ``private/seed.txt`` is there.
    """
    task = load_task(task)
    plan = Plan(test_size, scored, dev_size, tuple(dict.fromkeys(keep)), keep_ids)
    _check_task(task, plan)
    private = task.folder / "private"
    paths = {
        role: Path(str(task.files.get(role, task.folder / n))) for role, n in USUAL_FILES.items()
    }
    paths |= {"ids": private / "ids.csv"}
    seed, record, kit = private / "seed.txt", private / "release.json", task.folder / KIT_NAME
    given = {"source": source, "decoys": decoys}
    inputs = {role: Path(each) for role, each in given.items() if isinstance(each, str | PathLike)}
    earlier = _check_paths(paths, [record, kit], inputs, force=force)
    lot = read_labelled(task, source, plan.keep)
    pool = None if decoys is None else read_pool(task, decoys, plan.keep, with_ids=keep_ids)
    if pool is not None and not len(pool):
        raise refusal(pool.source, "it holds no text", "Name a file of unlabelled texts.")
    secret = Secret.kept_in(seed)
    progress("Splitting, and choosing decoys." if pool else "Splitting.")
    sheets, notices = compose(task, lot, pool, plan, secret)
    for role in (
        read_document(task.path).value.get("files", {}).keys() & paths.keys() - sheets.keys()
    ):
        raise refusal(task.path, f"`files` names a {role} file, which would be empty", "Remove it.")
    contents = {
        paths[role]: table_bytes(*sheet, paths[role].name) for role, sheet in sheets.items()
    }
    contents |= {seed: f"{secret.seed}\n".encode(), record: _record(plan, inputs)}
    private.mkdir(0o700, exist_ok=True)
    notices += _set_aside(earlier, contents, private)
    write_files(contents, inputs.values())
    for path in set(earlier) - contents.keys():
        path.unlink()
    progress("Auditing.")
    found = audit(task.path)
    if not found.leaks:
        export_kit(task.path, kit)
    return Release(
        task.name,
        {role: paths[role] for role in sheets},
        {role: len(rows) for role, (_, rows) in sheets.items()},
        None if found.leaks else kit,
        found,
        (*lot.notices, *(pool.notices if pool else ()), *notices),
    )


def _check_task(task: Task, plan: Plan) -> None:
    if task.builtin:
        remedy = f"Start your own with `evaluate init --like {task.name}`."
        raise refusal(f"task {task.name}", "a built-in task cannot be released", remedy)
    if task.factors or not task.has_ids:
        cause = "only a task whose items have ids and texts of their own can be released"
        raise refusal(
            task.path, cause, "Remove `factors` or `layout`, or write its files yourself."
        )
    taken = {folded(name) for role in ("id", "text", "answer") for name in task.columns[role]}
    for name in (name for name in plan.keep if folded(name) in taken):
        cause = f"the column {quoted(name)} has a role under `columns`"
        raise refusal("--keep", cause, "Name only further columns.")


def _check_paths(
    paths: Mapping[str, Path], others: list[Path], inputs: Mapping[str, Path], *, force: bool
) -> list[Path]:
    """The files of an earlier release."""
    outputs = [*paths.values(), *others]
    for path in inputs.values():
        if real(path) in map(real, outputs):
            remedy = "Rename it, or move it into the private folder."
            raise refusal(path, "the release would write a file of this name", remedy)
    if len(set(map(real, outputs))) < len(outputs):
        raise refusal(
            "files", "two roles have the same file", "Give each its own in the task file."
        )
    check_outputs(outputs, inputs.values())
    for path in paths.values():
        check_table_name(path)
    earlier = [path for path in outputs if path.exists()]
    if earlier and not force:
        cause = f"it is already released, with {listing([path.name for path in earlier])}"
        remedy = "If no team has them yet, replace them with --force."
        raise refusal("the task", cause, remedy)
    return earlier


def _set_aside(earlier: list[Path], contents: Mapping[Path, bytes], private: Path) -> list[str]:
    """Runs may have been made on the earlier release, so its files are kept."""
    tables = [path for path in earlier if path.name not in (KIT_NAME, "release.json")]
    if all(path.read_bytes() == contents.get(path) for path in tables):
        return []
    folder = Path(mkdtemp(prefix=f"replaced-{datetime.now(UTC):%Y%m%d-%H%M%S}-", dir=private))
    for number, path in enumerate(earlier):
        taken = (folder / path.name).exists()
        shutil.copy2(path, folder / (f"{number}-{path.name}" if taken else path.name))
    return [
        f"The earlier release is kept in {private / folder.name}. Whoever has both can compare "
        "them to find decoys and labels."
    ]


def _record(plan: Plan, inputs: Mapping[str, Path]) -> bytes:
    files = {
        role: {"file": path.name, "sha256": sha256(read_bytes(path)).hexdigest()}
        for role, path in inputs.items()
    }
    return json.dumps(asdict(plan) | files, indent=1).encode()
