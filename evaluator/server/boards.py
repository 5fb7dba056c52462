"""Each phase's board, made from stored scores and kept until the next write."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from datetime import UTC, datetime
from http import HTTPStatus
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from evaluator.leaderboard.board import Board
from evaluator.leaderboard.lineup import Lineup, Marked
from evaluator.leaderboard.ranking import plain_board, rank
from evaluator.publishing.disclosure import disclosed
from evaluator.scorer import Scorer
from evaluator.server.errors import Denied
from evaluator.server.live import LiveTask, Snapshot, Team
from evaluator.server.models import extensions, runs, teams
from evaluator.server.rules import Rules, state
from evaluator.server.stored import StoredRun, counted_runs, stored_runs, upload_of
from schemas.task import Phase

_WAIT_FOR_TESTS = 1


class _Kept(NamedTuple):
    revision: int
    board: Board
    runs: list[StoredRun]
    last_close: datetime | None


class Boards:
    """Paired tests can take a minute, so a board gets them once its phase is over for everyone."""

    def __init__(self, live: LiveTask) -> None:
        self._live, self._lock = live, threading.Lock()
        self._kept: dict[str, _Kept] = {}
        self._tested: dict[str, tuple[object, Future[Board]]] = {}

    def show(self, name: str | None, reader: Team | None) -> tuple[Phase, Board]:
        """The board of the phase named or else of the likeliest one, as ``reader`` may see it."""
        now = datetime.now(UTC)
        with self._lock, self._live.database.transaction() as connection:
            snapshot = self._live.snapshot(connection)
            phase = _shown_phase(snapshot.rules, name, now)
            kept = self._kept.get(phase.name)
            if kept is None or kept.revision != snapshot.revision:
                kept = self._kept[phase.name] = self._made(connection, snapshot, phase)
            over = kept.runs and kept.last_close and kept.last_close <= now
            tests = self._tests(snapshot, phase, kept.runs) if over else None
        board = tests.result() if tests and tests.done() else kept.board
        return phase, disclosed(board, reader=reader.name if reader else None)

    def _made(self, connection: Connection, snapshot: Snapshot, phase: Phase) -> _Kept:
        scorer, digest = snapshot.edition.scorers[phase.split], snapshot.edition.digest
        every = stored_runs(self._live, connection, digest, runs.c.phase == phase.name)
        rows = counted_runs(scorer, every)
        ranked = {run.team for run in rows}
        unrated = {run.team: run for run in every if run.status == "accepted"}
        rows += [run for team, run in unrated.items() if team not in ranked]
        rows += [run for run in every if run.status == "baseline"]
        board = plain_board(Lineup(scorer, tuple(Marked(run.entry(), run.metrics) for run in rows)))
        return _Kept(
            snapshot.revision, board, rows, last_close(self._live, connection, snapshot, phase)
        )

    def _tests(self, snapshot: Snapshot, phase: Phase, rows: list[StoredRun]) -> Future[Board]:
        scorer, key = snapshot.edition.scorers[phase.split], (snapshot.edition.digest, rows)
        if phase.name not in self._tested or self._tested[phase.name][0] != key:
            future = _in_background(lambda: self._with_tests(scorer, rows))
            self._tested[phase.name] = key, future
            wait([future], _WAIT_FOR_TESTS)
        return self._tested[phase.name][1]

    def _with_tests(self, scorer: Scorer, rows: list[StoredRun]) -> Board:
        with self._live.database.transaction() as connection:
            entries = [run.entry(upload_of(connection, run.id, run.file)) for run in rows]
        return rank(scorer.task, entries, split=scorer.gold.split)


def last_close(
    live: LiveTask, connection: Connection, snapshot: Snapshot, phase: Phase
) -> datetime | None:
    """When a phase is over for the team with the longest extension."""
    if phase.closes is None or phase.name in snapshot.rules.released:
        return phase.closes
    query = select(func.max(extensions.c.closes)).select_from(extensions.join(teams))
    longest = connection.scalar(
        query.where(teams.c.task_id == live.id, extensions.c.phase == phase.name)
    )
    return max(phase.closes, longest or phase.closes)


def _shown_phase(rules: Rules, name: str | None, now: datetime) -> Phase:
    shown = [p for p in ([rules.named(name)] if name else rules.phases) if rules.shows_board(p)]
    if not shown:
        cause = "the board is hidden until the organizers release the results"
        raise Denied(HTTPStatus.FORBIDDEN, rules.task.name, cause)
    return max(reversed(shown), key=lambda p: (state(p, now) != "upcoming", p.official))


def _in_background(work: Callable[[], Board]) -> Future[Board]:
    """An executor's thread would keep a stopped server alive until the work is done."""
    future: Future[Board] = Future()

    def run() -> None:
        future.set_result(work())

    threading.Thread(target=run, daemon=True).start()
    return future
