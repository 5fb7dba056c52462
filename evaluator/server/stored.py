"""The runs that the database holds."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import datetime
from http import HTTPStatus
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, select

from evaluator.leaderboard.entries import Entry
from evaluator.leaderboard.lineup import Lineup, Marked
from evaluator.scorer import Scorer, Scores
from evaluator.server.errors import Denied
from evaluator.server.live import LiveTask, Team
from evaluator.server.models import runs, scores, teams, uploads
from schemas.files import NamedBytes

Status = Literal["accepted", "baseline", "withdrawn", "disqualified", "invalid"]


@dataclass(frozen=True)
class StoredRun:
    """A run with its scores in one edition. ``faults`` says why that edition refuses it."""

    id: int
    number: int
    phase: str
    sha256: str
    file: str
    description: str
    received_at: datetime
    chosen: bool
    withdrawn: bool
    disqualified: bool
    baseline: bool
    team: str
    metrics: Scores
    faults: str

    @property
    def status(self) -> Status:
        if self.disqualified or self.withdrawn:
            return "disqualified" if self.disqualified else "withdrawn"
        return "invalid" if self.faults else "baseline" if self.baseline else "accepted"

    @property
    def stands(self) -> bool:
        """Whether it may be on a board."""
        return self.status in ("accepted", "baseline")

    @property
    def name(self) -> str:
        return run_name(self.number)

    def entry(self, source: NamedBytes | None = None) -> Entry:
        """As a run on its own phase's board, where all are ranked."""
        return Entry(
            self.team,
            self.name,
            source or (),
            self.description,
            self.baseline,
            submitted_at=self.received_at,
            chosen=self.chosen,
        )


_COLUMNS = [runs.c[field.name] for field in fields(StoredRun) if field.name in runs.c]
_SELECT = (
    select(*_COLUMNS, teams.c.name.label("team"), scores.c.metrics, scores.c.faults)
    .select_from(runs.join(teams).join(scores))
    .order_by(runs.c.id)
)


def run_name(number: int) -> str:
    return f"run{number}"


def stored_runs(
    live: LiveTask, connection: Connection, digest: str, *where: ColumnElement[bool]
) -> list[StoredRun]:
    """The task's runs in the order of their receipts, with the scores of one edition alone."""
    query = _SELECT.where(teams.c.task_id == live.id, scores.c.edition == digest, *where)
    return [StoredRun(**row) for row in connection.execute(query).mappings()]


def runs_of(live: LiveTask, connection: Connection, digest: str, team: Team) -> list[StoredRun]:
    return stored_runs(live, connection, digest, runs.c.team_id == team.id)


def numbered(own: Iterable[StoredRun], team: Team, number: int) -> StoredRun:
    for run in own:
        if run.number == number:
            return run
    raise Denied(HTTPStatus.NOT_FOUND, team.name, f"the team has no run {number}")


def upload_of(connection: Connection, id: int, name: str) -> NamedBytes:
    query = select(uploads.c.content).filter_by(run_id=id)
    return NamedBytes(name, connection.execute(query).scalar_one())


def mark(connection: Connection, run: StoredRun, **marks: Any) -> None:
    connection.execute(runs.update().filter_by(id=run.id).values(**marks))


def tries(own: Iterable[StoredRun], phase: str) -> list[datetime]:
    """When a team used its quota. A run that is withdrawn or disqualified still took a try."""
    return [r.received_at for r in own if r.phase == phase and not (r.faults or r.baseline)]


def counted_runs(scorer: Scorer, of_phase: Iterable[StoredRun]) -> list[StoredRun]:
    """Each team's run that counts."""
    marked = {Marked(run.entry(), run.metrics): run for run in of_phase if run.stands}
    return [marked[run] for run in Lineup(scorer, tuple(marked)).chosen("best")]
