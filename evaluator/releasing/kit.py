"""The zip that participants get. Each of its files is made from a list of what may go in."""

from __future__ import annotations

from collections.abc import Mapping
from hashlib import sha256
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from evaluator.releasing.page import task_page
from evaluator.tables.as_json import dump
from evaluator.tasks import TaskLike, load_task
from schemas.answers import Answers
from schemas.coded import Coded, encode
from schemas.description import row_schema
from schemas.errors import InputError, listing, quoted, refusal
from schemas.files import read_bytes, real, write_files
from schemas.items import Items, read_test
from schemas.reading import Shape, read_table
from schemas.reading.archives import JSON_SUFFIXES, WORKBOOK_SUFFIXES
from schemas.task import Task
from schemas.task_file import read_document
from schemas.texts import Texts
from schemas.writing import run_bytes, table_bytes, zip_bytes

KIT_NAME = "kit.zip"
_PUBLIC_FILES = ("train", "dev", "test", "corpus")
_PUBLIC_KEYS = (
    *("name", "title", "description", "kind", "labels", "positive", "default_label", "aliases"),
    *("exclusive", "metrics", "average_over", "unanswered", "columns", "layout", "language"),
    *("rouge", "max_snippets", "ratings", "factors", "run_file", "phases"),
)


def export_kit(task: TaskLike | None = None, out: str | PathLike[str] | None = None) -> Path:
    """Write the kit, by default as kit.zip beside the task file."""
    task = load_task(task)
    path = Path(out) if out else task.folder / KIT_NAME
    write_files({path: zip_bytes(kit_files(task))}, task.inputs)
    return path


def kit_is_stale(task: Task) -> bool:
    kit = task.folder / KIT_NAME
    return kit.exists() and kit.stat().st_mtime < task.path.stat().st_mtime


def kit_files(task: Task) -> dict[str, bytes]:
    items = read_test(task)
    _check_public(task)
    if items.table.others or "group" in task.columns:
        _check_columns(task)
    names, files = copied_files(task, _PUBLIC_FILES)
    if task.has_ids and Path(names["test"]).suffix.lower() not in JSON_SUFFIXES:
        del files[names["test"]]
        names["test"], content = _named_columns(task, items, names["test"])
        files[names["test"]] = content
    for name, content in files.items():
        _check_one_sheet(name, content)
    example = f"example/{task.run_file}"
    files |= {
        "task.yaml": public_task_file(task, names),
        "README.md": task_page(task, list(files), example).encode(),
        "run.schema.json": dump(row_schema(task)),
        example: run_bytes(task, items, _example(task, items), task.run_file),
    }
    sums = "".join(f"{sha256(content).hexdigest()}  {name}\n" for name, content in files.items())
    return files | {"SHA256SUMS": sums.encode()}


def copied_files(task: Task, roles: tuple[str, ...]) -> tuple[dict[str, str], dict[str, bytes]]:
    """Each role's new name, which tells only the role and the format, and each name's bytes."""
    paths = {role: task.files[role] for role in roles if role in task.files}
    names, contents = {}, {}
    for role, path in paths.items():
        if not isinstance(path, Path):
            raise refusal(f"task {task.name}", f"the {role} data is no file", "Save it as one.")
        names[role] = role + "".join(path.suffixes[-2 if path.suffix == ".gz" else -1 :])
        contents[names[role]] = read_bytes(path)
    return names, contents


def public_task_file(task: Task, files: Mapping[str, str], *, for_scoring: bool = False) -> bytes:
    """Written afresh, since the organizer's comments may say anything."""
    typed = read_document(task.path).value
    keys: dict[str, Any] = {key: typed[key] for key in _PUBLIC_KEYS if key in typed}
    keys |= {"metrics": list(task.metrics), "files": dict(files)}
    keys.get("columns", {}).pop("group", None)
    for phase in keys.get("phases", ()):
        phase.pop("split", None)
    if for_scoring:
        keys = {key: value for key, value in keys.items() if key not in ("phases", "ratings")}
    return yaml.safe_dump(keys, allow_unicode=True, sort_keys=False).encode()


def _check_public(task: Task) -> None:
    paths = {role: real(path) for role, path in task.files.items() if isinstance(path, Path)}
    secrets = {paths[role] for role in paths if role not in _PUBLIC_FILES}
    for role in (role for role in _PUBLIC_FILES if role in paths):
        if paths[role] in secrets or paths[role].is_relative_to(real(task.folder / "private")):
            cause = f"the {role} file is a private one"
            raise refusal(task.files[role], cause, "Name a file that may go out under `files`.")
    vocabulary = None if task.is_text else task.vocabulary
    shape = Shape("test set", task.columns, ("answer",), vocabulary=vocabulary)
    try:
        table = read_table(task.file("test"), shape)
    except InputError:
        return
    if any(table.texts("answer")):
        raise refusal(table.source, "the test file has answers in it", "Remove their column.")


def _named_columns(task: Task, items: Items, name: str) -> tuple[str, bytes]:
    """The test file written afresh, since no check has seen a column with no name."""
    roles = {role: task.columns[role] for role in ("id", "group") if role in task.columns}
    shown = roles | {f"column {other}": (other,) for other in items.table.others}
    shown |= {"text": task.columns["text"]}
    optional = tuple(role for role in shown if role != "id")
    table = read_table(
        task.file("test"), Shape("test set", shown | dict(task.columns), ("id",), optional)
    )
    present = [role for role in shown if role in table.columns]
    name = name if Path(name).suffix.lower() in (".tsv", ".xlsx") else "test.csv"
    rows = list(zip(*map(table.texts, present), strict=True))
    return name, table_bytes([shown[role][0] for role in present], rows, name)


def _check_one_sheet(name: str, content: bytes) -> None:
    if Path(name).suffix.lower() in WORKBOOK_SUFFIXES:
        from schemas.reading.sheets import filled_sheets

        if len(sheets := [quoted(sheet.name) for sheet in filled_sheets(content, name)]) > 1:
            cause = f"its sheets {listing(sheets)} would all go out, hidden or not"
            raise refusal(name, cause, "Keep only the one with the table.")


def _check_columns(task: Task) -> None:
    """A further column of the test file may be the gold, or a decoy's mark, by another name."""
    from evaluator.auditing.material import read_material
    from evaluator.auditing.tells import decoy_findings, label_findings

    if "gold" not in task.files:
        return
    # Without the texts, no classifier is trained for findings that are of no use here.
    material = read_material(task, with_texts=False)
    if not material.columns:
        return
    for finding in (*label_findings(material), *decoy_findings(material)):
        if finding.verdict == "leak" and finding.check in ("label_column", "decoy_column"):
            raise refusal(task.files["test"], finding.advice)


def _example(task: Task, items: Items) -> Coded[Any]:
    """The same answer for every item, so that it depends on nothing but the test file."""
    rows = np.zeros(len(items), np.int32)
    if task.is_text:
        return Texts(*encode(["An example."], rows))
    return Answers.of(task.vocabulary, [1], rows)
