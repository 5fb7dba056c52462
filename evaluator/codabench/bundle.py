"""The zip that Codabench makes a competition of."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from evaluator.codabench.competition import competition, reference_folder, splits_of
from evaluator.codabench.packages import program_files
from evaluator.codabench.program import SPLIT_FILE
from evaluator.publishing.folders import check_apart
from evaluator.releasing.kit import KIT_NAME, copied_files, kit_files, public_task_file
from evaluator.releasing.page import task_page
from evaluator.result import Result
from evaluator.scorer import Scorer
from evaluator.tables import Table
from evaluator.tasks import TaskLike, load_task
from schemas.errors import listing, refusal
from schemas.files import as_utf8, check_outputs, read_bytes, write_files
from schemas.gold import check_decoys_hidden, read_gold
from schemas.progress import Progress, silent
from schemas.task import Task
from schemas.writing import zip_bytes

_TERMS = (
    "By taking part, you agree to use the data only for this task, to take part in only one team, "
    "and not to label the test items by hand or look up their labels.\n"
)


@dataclass(frozen=True)
class Bundle(Result):
    """``competition`` is what competition.yaml holds."""

    path: Path
    competition: dict[str, Any]
    notices: tuple[str, ...] = ()

    def tables(self) -> list[Table]:
        note = "Upload it to Codabench as a competition bundle. It holds the gold: keep it private."
        return [Table("bundle", f"Wrote {self.path}.", (), (), (note,))]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"path": str(self.path)}


def export_codabench(
    task: TaskLike | None,
    out: str | PathLike[str],
    *,
    terms: str | PathLike[str] | None = None,
    no_decoys: bool = False,
    progress: Progress = silent,
) -> Bundle:
    """``terms`` names a Markdown file with the terms that participants accept.

    Without a test file, a refusal names the gold's ids. That needs the promise of ``no_decoys``.
    """
    whole, path = load_task(task), Path(out)
    task = replace(whole, metrics=tuple(m for m in whole.metrics if m not in whole.criteria))
    if not task.metrics:
        raise refusal(task.path, "Codabench cannot compute ratings", "Add a ROUGE metric.")
    check_decoys_hidden(task, no_decoys=no_decoys)
    if path.suffix.lower() != ".zip":
        raise refusal(path, "a bundle is a zip", "End --out in .zip.")
    inputs = (*task.inputs, task.folder / KIT_NAME, *([Path(terms)] if terms else []))
    check_outputs([path], inputs)
    check_apart(path, "bundle")
    agreed = as_utf8(read_bytes(Path(terms)), str(terms)) if terms else _TERMS.encode()
    if not agreed.strip():
        raise refusal(terms, "the file is empty", "Codabench needs some terms.")
    rules = competition(task, with_kit="test" in task.files)
    files = {
        "competition.yaml": yaml.safe_dump(rules, allow_unicode=False, sort_keys=False).encode(),
        "logo.png": Path(__file__).with_name("logo.png").read_bytes(),
        "terms.md": agreed,
        "overview.md": task_page(whole).encode(),
    }
    folders = {reference_folder(n): _reference(task, s) for n, s in enumerate(splits_of(task))}
    if "test" in task.files:
        folders["starting_kit"] = kit_files(whole)
    progress("Fetching the scoring program's libraries.")
    folders["scoring_program"] = program_files(task)
    files |= {f"{top}/{name}": data for top, own in folders.items() for name, data in own.items()}
    write_files({path: zip_bytes(files)}, inputs)
    return Bundle(path, rules, (*task.notices, *_notices(whole, rules, own_terms=bool(terms))))


def _reference(task: Task, split: str | None) -> dict[str, bytes]:
    """The gold is tried here, where its faults can still be told."""
    _ = Scorer(task, read_gold(replace(task, phases=()), split)).measures
    names, files = copied_files(task, ("test", "gold"))
    rules = public_task_file(task, names, for_scoring=True)
    return files | {"task.yaml": rules, SPLIT_FILE: json.dumps(split).encode()}


def _notices(task: Task, rules: dict[str, Any], *, own_terms: bool) -> Iterator[str]:
    if not rules["auto_run_submissions"]:
        yield (
            "Codabench shows a team the score of every run that it scores, and this task has "
            "`feedback: none`. So automatic running is off: run the submissions after the "
            "deadline, and switch it on in Codabench's editor while a phase may give scores."
        )
    if rules["leaderboards"][0]["hidden"]:
        yield "Codabench has one leaderboard for all phases. It is hidden until you show it."
    if any(phase.quota or phase.daily_quota for phase in task.phases):
        yield "Codabench counts quotas by user, not by team. Approve one account for each team."
    if rated := [name for name in task.metrics if name in task.criteria]:
        yield f"Codabench cannot compute ratings, so its leaderboard lacks {listing(rated)}."
    if not own_terms:
        yield "The terms are a short general text. Give your own with --terms."
