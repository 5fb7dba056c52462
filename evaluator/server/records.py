"""What organizers take out of a live task: its runs, its log and a backup. All of it is private."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import select

from evaluator.publishing.folders import check_apart, file_names, write_folder
from evaluator.result import TableSet
from evaluator.server import models
from evaluator.server.editions import folder_edition
from evaluator.server.live import LiveTask, Snapshot
from evaluator.server.rules import Rules
from evaluator.server.stored import StoredRun, counted_runs, stored_runs, upload_of
from evaluator.tables import Column, Row, Table, render
from schemas.errors import quoted, refusal
from schemas.moments import moment_text
from schemas.reading.archives import EXTENSIONS
from schemas.task import Phase


def runs_table(live: LiveTask) -> TableSet:
    """Every run with its scores, hidden or not."""
    snapshot, runs = _every_run(live)
    columns = (
        Column("team", "Team"),
        Column("number", "Run", "count"),
        Column("phase", "Phase"),
        Column("submitted_at", "Received"),
        Column("status", "Status"),
        Column("chosen", "Chosen"),
        Column("counts", "Counts"),
        *_score_columns(snapshot),
        Column("description", "Description", "excerpt"),
        *(Column(key, None) for key in ("file", "sha256", "faults", "signature")),
    )
    rows = tuple(map(Row, _cells(snapshot, runs)))
    table = Table("runs", f"Runs of {live.local.name}", columns, rows)
    signature = " ".join(scorer.signature for scorer in snapshot.edition.scorers.values())
    return TableSet(live.local.name, signature, (table,), sample=live.local.sample)


def log_table(live: LiveTask) -> TableSet:
    query = select(models.log).filter_by(task_id=live.id).order_by(models.log.c.id)
    with live.database.transaction() as connection:
        entries = connection.execute(query).mappings().all()
    rows = tuple(Row({**entry, "at": moment_text(entry["at"])}) for entry in entries)
    columns = tuple(Column(key, key.title()) for key in ("at", "action", "subject", "reason"))
    return TableSet(
        live.local.name, "", (Table("log", f"Log of {live.local.name}", columns, rows),)
    )


def export_runs(live: LiveTask, folder: Path, phase: str | None) -> tuple[int, list[str]]:
    """Write the runs that stand as they were sent, and ``runs.csv``. Gives a count and notices."""
    snapshot, every = _every_run(live)
    standing = [run for run in every if run.stands]
    phases = [snapshot.rules.named(phase)] if phase else _one_board(snapshot.rules, standing)
    runs = [run for run in standing if run.phase in {each.name for each in phases}]
    others = [] if phase else sorted({run.phase for run in standing} - {p.name for p in phases})
    notices = [
        f"Left out the phase {quoted(name)}, which has a board of its own. Export it with --phase."
        for name in others
    ]
    notices += _cautions(live, snapshot, phases)
    teams = file_names({run.team for run in runs})
    names = [f"{teams[run.team]}/{run.name}{_extension(run.file)}" for run in runs]
    with live.database.transaction() as connection:
        uploads = [upload_of(connection, run.id, run.file).content for run in runs]
    keys = "file", "team", "run", "description", "phase", "baseline", "chosen", "submitted_at"
    columns = (*(Column(key, key) for key in keys), *_score_columns(snapshot))
    rows = (
        Row(cells | {"file": name, "run": run.name, "baseline": _yes(run.baseline)})
        for run, name, cells in zip(runs, names, _cells(snapshot, runs), strict=True)
    )
    listed = Table("runs", "", (*columns, Column("signature", None)), tuple(rows))
    contents = dict(zip(names, uploads, strict=True)) | {"runs.csv": render([listed], "csv")}
    write_folder(folder, contents, "runs", live.inputs)
    return len(runs), notices


def _cautions(live: LiveTask, snapshot: Snapshot, phases: list[Phase]) -> Iterator[str]:
    for phase in phases:
        if phase.official and phase.is_open(datetime.now(UTC)):
            yield f"The phase {quoted(phase.name)} is still open. Export again once it is over."
    if folder_edition(live.local, no_decoys=True).digest != snapshot.edition.digest:
        yield (
            "The folder differs from what is in force, so its leaderboard may differ from the live "
            "one. Run `evaluate live rescore`."
        )


def _one_board(rules: Rules, runs: list[StoredRun]) -> list[Phase]:
    """All but the earlier official phases that a leaderboard would pool with the last."""
    used = {run.phase for run in runs}
    official = [phase for phase in rules.phases if phase.official and phase.name in used]
    pooled = [phase for phase in official[:-1] if phase.split in (None, official[-1].split)]
    return [phase for phase in rules.phases if phase not in pooled]


def back_up(live: LiveTask, out: Path) -> None:
    """A whole copy of the SQLite database, while the server runs."""
    if live.database.file is None:
        raise refusal(live.database.place, "this is PostgreSQL", "Back it up with pg_dump.")
    if out.exists():
        raise refusal(out, "there is such a file already", "Give the backup a new name.")
    check_apart(out, "backup")
    out.parent.mkdir(parents=True, exist_ok=True)
    out.touch(0o600)
    try:
        with closing(sqlite3.connect(live.database.file)) as connection:
            connection.execute("VACUUM INTO ?", [str(out)])
    except sqlite3.Error as error:
        out.unlink()
        raise refusal(out, f"the backup cannot be written ({error})") from None


def _every_run(live: LiveTask) -> tuple[Snapshot, list[StoredRun]]:
    with live.database.transaction() as connection:
        snapshot = live.snapshot(connection)
        return snapshot, stored_runs(live, connection, snapshot.edition.digest)


def _score_columns(snapshot: Snapshot) -> list[Column]:
    return [Column(name, name, "score") for name in snapshot.edition.task.metrics]


def _cells(snapshot: Snapshot, runs: list[StoredRun]) -> list[dict[str, Any]]:
    scorers = {phase.name: snapshot.edition.scorers[phase.split] for phase in snapshot.rules.phases}
    counted = {
        run.id
        for phase, scorer in scorers.items()
        for run in counted_runs(scorer, (run for run in runs if run.phase == phase))
    }
    return [
        vars(run)
        | run.metrics
        | {
            "submitted_at": moment_text(run.received_at),
            "status": run.status,
            "counts": _yes(run.id in counted),
            "chosen": _yes(run.chosen),
            "signature": scorers[run.phase].signature,
        }
        for run in runs
    ]


def _yes(value: bool) -> str:
    return "yes" if value else ""


def _extension(name: str) -> str:
    """One under which the file is read as it was under its own name."""
    found = EXTENSIONS.search(name)
    return found[0].lower() if found else ".csv"
