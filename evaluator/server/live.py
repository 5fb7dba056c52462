"""A task and its database, with the lock that makes quotas hold across processes."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, select
from sqlalchemy.dialects import postgresql, sqlite

from evaluator.publishing.folders import file_names
from evaluator.server import models
from evaluator.server.database import Database, open_database
from evaluator.server.editions import KIT, Edition
from evaluator.server.errors import Unavailable
from evaluator.server.rules import Extension, Rules
from evaluator.tasks import TaskLike, load_task
from schemas.errors import refusal
from schemas.files import NamedBytes
from schemas.task import Task


class Team(NamedTuple):
    id: int
    name: str


@dataclass(frozen=True)
class Snapshot:
    """The edition in force and its rules, for one team or for the public."""

    edition: Edition
    rules: Rules
    revision: int


class LiveTask:
    """``local`` is the task as its folder has it, which the edition in force may differ from."""

    def __init__(self, local: Task, database: Database) -> None:
        self.local, self.database = local, database
        self.address = file_names([local.name])[local.name]
        self.id = self._enrolled()
        self._edition: Edition | None = None
        self._loading, self._writing = threading.Lock(), threading.Lock()

    @property
    def inputs(self) -> tuple[Path, ...]:
        """What no output may replace."""
        return (*self.local.inputs, *filter(None, [self.database.file]))

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """A transaction that no other write to this task overlaps, in any process."""
        # SQLite makes a second writer poll, so this process's own writers wait here instead.
        with self._writing, self.database.transaction() as connection:
            tasks = models.tasks
            connection.execute(
                tasks.update().where(tasks.c.id == self.id).values(revision=tasks.c.revision + 1)
            )
            yield connection

    def log(self, connection: Connection, action: str, subject: str, reason: str = "") -> None:
        entry = {"at": datetime.now(UTC), "action": action, "subject": subject, "reason": reason}
        connection.execute(models.log.insert(), {"task_id": self.id} | entry)

    def digest(self, connection: Connection) -> str | None:
        """The digest of the edition in force."""
        return connection.scalar(select(models.tasks.c.edition).filter_by(id=self.id))

    def snapshot(self, connection: Connection, team: Team | None = None) -> Snapshot:
        task = connection.execute(select(models.tasks).filter_by(id=self.id)).one()
        edition = self._in_force(connection, task.edition)
        releases = connection.execute(select(models.releases).filter_by(task_id=self.id))
        released = {row.phase: row.released_at for row in releases}
        own = (
            connection.execute(select(models.extensions).filter_by(team_id=team.id)) if team else ()
        )
        extensions = {row.phase: Extension(row.closes, row.runs) for row in own}
        return Snapshot(edition, Rules(edition.task, released, extensions), task.revision)

    def remember(self, edition: Edition) -> None:
        """Spare reading back an edition that this process has at hand."""
        self._edition = edition

    def _in_force(self, connection: Connection, digest: str | None) -> Edition:
        if digest is None:
            remedy = "Start it with `evaluate serve`, with the same --database if you use one."
            raise refusal(self.database.place, f"{self.local.name} has never been served", remedy)
        with self._loading:
            # A rescoring may end between any two of these reads, so a mismatch is looked at again.
            while self._edition is None or self._edition.digest != digest:
                digest, files = self.digest(connection), models.files
                if self._edition and self._edition.digest == digest:
                    break
                query = select(files).where(files.c.task_id == self.id, files.c.role != KIT)
                rows = connection.execute(query)
                stored = {row.role: NamedBytes(row.name, row.content) for row in rows}
                self._edition = Edition(stored, self.local)
                if self._edition.digest != digest == self.digest(connection):
                    cause = "the stored scores are from another version of sharedtask or a metric"
                    remedy = "Install the same on every host, and run `evaluate live rescore`."
                    raise Unavailable(self.database.place, cause, remedy)
            return self._edition

    def _enrolled(self) -> int:
        tasks, name = models.tasks, self.local.name
        file = name if self.local.builtin else self.local.path.name
        with self.database.transaction() as connection:
            known = select(tasks.c.id).filter_by(name=name)
            if (id := connection.scalar(known)) is not None:
                return id
            # In a folder's own database, a task that is renamed keeps its teams and runs.
            if self.database.file:
                connection.execute(tasks.update().filter_by(file=file).values(name=name))
            insert = (sqlite if self.database.file else postgresql).insert(tasks)
            connection.execute(insert.on_conflict_do_nothing(), {"name": name, "file": file})
            return connection.execute(known).scalar_one()


def open_tasks(named: Sequence[TaskLike | None], url: str | None = None) -> list[LiveTask]:
    """The tasks in the PostgreSQL database at ``url``, or else each in its own private folder."""
    tasks = [load_task(task) for task in named]
    for task in tasks:
        if "gold" not in task.files:
            remedy = "Name the organizers' folder, which has private/gold.csv."
            raise refusal(f"task {task.name}", "there is no gold file", remedy)
    shared = open_database(url) if url else None
    return [
        LiveTask(task, shared or open_database(task.folder / "private" / "server.db"))
        for task in tasks
    ]
