"""What teams do: send a run, choose the one that counts, and withdraw one."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from http import HTTPStatus
from typing import Literal

from sqlalchemy import Connection

from evaluator.scorer import Scores
from evaluator.server import models
from evaluator.server.errors import Denied
from evaluator.server.live import LiveTask, Snapshot, Team
from evaluator.server.replies import Receipt, Status, TaskView, receipt, status, task_view
from evaluator.server.rules import Rules, check_quota
from evaluator.server.stored import StoredRun, mark, numbered, runs_of, tries
from schemas.files import NamedBytes
from schemas.task import Phase

Action = Literal["choose", "unchoose", "withdraw"]


@dataclass(frozen=True)
class Upload:
    """``received_at`` is when its last byte came, so waiting to be scored costs no deadline."""

    file: NamedBytes
    received_at: datetime
    phase: str | None = None
    description: str = ""

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.file.content).hexdigest()


def accept(live: LiveTask, team: Team, upload: Upload) -> Receipt:
    """Check, score and store a run. Whatever is refused, or sent again, takes no try."""
    now = upload.received_at
    while True:
        # Asking first spares scoring what would be refused. Only the answer under the lock holds.
        with live.database.transaction() as connection:
            before, own = _look(live, connection, team)
        phase, earlier = _place(before.rules, own, upload)
        metrics, notices = ({}, ()) if earlier else before.edition.score(phase, upload.file)
        if earlier and not (earlier.withdrawn and phase.is_open(now)):
            return receipt(before, own, earlier, now, repeated=True)
        with live.writing() as connection:
            snapshot, own = _look(live, connection, team)
            locked, repeated = _place(snapshot.rules, own, upload)
            if snapshot.edition.digest != before.edition.digest or locked.name != phase.name:
                continue
            number = repeated.number if repeated else len(own) + 1
            if not repeated:
                placed = replace(upload, phase=phase.name)
                store_run(connection, snapshot, team, number, placed, metrics)
            elif repeated.withdrawn:
                mark(connection, repeated, withdrawn=False)
                live.log(connection, "send again", f"{team.name}, run {number}", "by the team")
            own = runs_of(live, connection, snapshot.edition.digest, team)
        run = numbered(own, team, number)
        return receipt(snapshot, own, run, now, repeated=bool(repeated), notices=notices)


def store_run(
    connection: Connection,
    snapshot: Snapshot,
    team: Team,
    number: int,
    upload: Upload,
    metrics: Scores,
    *,
    baseline: bool = False,
) -> None:
    run = {
        "team_id": team.id,
        "number": number,
        "phase": upload.phase,
        "sha256": upload.sha256,
        "file": upload.file.name,
        "description": upload.description,
        "received_at": upload.received_at,
        "baseline": baseline,
    }
    id = connection.execute(models.runs.insert().returning(models.runs.c.id), run).scalar_one()
    connection.execute(models.uploads.insert(), {"run_id": id, "content": upload.file.content})
    scores = {"run_id": id, "edition": snapshot.edition.digest, "metrics": metrics, "faults": ""}
    connection.execute(models.scores.insert(), scores)


def change(live: LiveTask, team: Team, number: int, action: Action, now: datetime) -> Status:
    """Only while the run's phase is open. Choosing a withdrawn run brings it back."""
    with live.writing() as connection:
        snapshot, own = _look(live, connection, team)
        run = numbered(own, team, number)
        snapshot.rules.open_phase(now, run.phase)
        if action == "choose":
            if run.status not in ("accepted", "withdrawn") or run.faults:
                cause = f"it is {'a baseline' if run.status == 'baseline' else run.status}"
                raise Denied(HTTPStatus.CONFLICT, f"run {number}", cause, "Choose another.")
            for other in (other for other in own if other.chosen and other.phase == run.phase):
                mark(connection, other, chosen=False)
            mark(connection, run, chosen=True, withdrawn=False)
        else:
            mark(connection, run, chosen=False, withdrawn=run.withdrawn or action == "withdraw")
        live.log(connection, action, f"{team.name}, run {number}", "by the team")
        own = runs_of(live, connection, snapshot.edition.digest, team)
    return status(live, snapshot, team, own, now)


def team_status(live: LiveTask, team: Team, now: datetime) -> Status:
    with live.database.transaction() as connection:
        snapshot, own = _look(live, connection, team)
    return status(live, snapshot, team, own, now)


def public_status(live: LiveTask, now: datetime) -> TaskView:
    with live.database.transaction() as connection:
        return task_view(live, live.snapshot(connection).rules, now)


def _look(live: LiveTask, connection: Connection, team: Team) -> tuple[Snapshot, list[StoredRun]]:
    snapshot = live.snapshot(connection, team)
    return snapshot, runs_of(live, connection, snapshot.edition.digest, team)


def _place(rules: Rules, own: list[StoredRun], upload: Upload) -> tuple[Phase, StoredRun | None]:
    """The upload's phase, and the run that it repeats, whose receipt outlasts the deadline."""
    now = upload.received_at
    same = {run.phase: run for run in own if run.sha256 == upload.sha256}
    if upload.phase:
        phase = rules.named(upload.phase)
    elif same and not any(phase.is_open(now) for phase in rules.phases):
        phase = rules.named(list(same)[-1])
    else:
        phase = rules.open_phase(now)
    if phase.name not in same:
        check_quota(rules.open_phase(now, phase.name), tries(own, phase.name), now)
    return phase, same.get(phase.name)
