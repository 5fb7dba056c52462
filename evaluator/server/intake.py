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
    while (answer := _attempt(live, team, upload)) is None:
        continue
    return answer


def _attempt(live: LiveTask, team: Team, upload: Upload) -> Receipt | None:
    """None if the organizers changed the gold or the phases while the run was being scored."""
    now = upload.received_at
    # Asking first spares scoring what would be refused. Only the answer under the lock holds.
    with live.database.transaction() as connection:
        snapshot, own = _look(live, connection, team)
    phase, same = _place(snapshot.rules, own, upload)
    if same and not (phase.is_open(now) and _amendments(same, upload)):
        return receipt(snapshot, own, same, now, repeated=True)
    metrics, notices = ({}, ()) if same else snapshot.edition.score(phase, upload.file)
    scored_for = snapshot.edition.digest, phase.name

    with live.writing() as connection:
        snapshot, own = _look(live, connection, team)
        phase, same = _place(snapshot.rules, own, upload)
        if (snapshot.edition.digest, phase.name) != scored_for:
            return None
        number = same.number if same else len(own) + 1
        if not same:
            store_run(
                connection, snapshot, team, number, replace(upload, phase=phase.name), metrics
            )
        elif amendments := _amendments(same, upload):
            mark(connection, same, **amendments)
            live.log(connection, "send again", f"{team.name}, run {number}", "by the team")
        own = runs_of(live, connection, snapshot.edition.digest, team)
    run = numbered(own, team, number)
    return receipt(snapshot, own, run, now, repeated=bool(same), notices=notices)


def _amendments(run: StoredRun, upload: Upload) -> dict[str, object]:
    """Sending a file again brings it back if it was withdrawn, and corrects its description."""
    wanted = {"withdrawn": False, "description": upload.description or run.description}
    return {name: value for name, value in wanted.items() if getattr(run, name) != value}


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
        if action != "unchoose" and (run.disqualified or run.faults or run.baseline):
            cause = "it is a baseline" if run.baseline else "it is disqualified or invalid"
            raise Denied(HTTPStatus.CONFLICT, f"run {number}", cause, "Ask the organizers.")
        if action == "choose":
            for other in own:
                if other.chosen and other.phase == run.phase:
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
