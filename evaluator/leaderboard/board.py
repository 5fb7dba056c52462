"""A finished leaderboard, as data and as a table."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from evaluator.result import Result
from evaluator.statistics.intervals import Interval
from evaluator.tables import Column, Row, Table
from schemas.errors import counted

PerTeam = Literal["best", "last", "all"]
TIE = 1e-12
_MARKS = {"baseline": " (baseline)", "post-evaluation": " *"}
_COUNTED = {
    "best": "Each team's best official run counts.",
    "last": "Each team's last valid official run counts.",
    "all": "Every run is listed. Mean and Median take each team's best official run.",
}


@dataclass(frozen=True)
class Standing:
    """One run on the board. ``status`` is official, baseline or post-evaluation.

    Only official runs have a rank, and a ``counted`` one is its team's part in the mean and median.
    """

    rank: int | None
    team: str
    run: str
    metrics: dict[str, float]
    interval: Interval | None = None
    status: str = "official"
    counted: bool = False
    description: str = ""
    file: str = ""


@dataclass(frozen=True)
class Refused:
    team: str
    run: str
    reason: str


@dataclass(frozen=True)
class Board(Result):
    """``mean`` and ``median`` are None for each metric while no team has a counted run."""

    task: str
    title: str
    items: int
    signature: str
    per_team: PerTeam
    mean: dict[str, float | None]
    median: dict[str, float | None]
    rows: tuple[Standing, ...] = field(repr=False)
    refused: tuple[Refused, ...] = ()
    sample: bool = False
    notices: tuple[str, ...] = ()

    @property
    def metric(self) -> str:
        """The metric that ranks."""
        return next(iter(self.mean))

    @property
    def teams(self) -> int:
        """How many teams the mean and median are of."""
        return sum(row.counted for row in self.rows)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"teams": self.teams}

    def tables(self) -> list[Table]:
        first, *others = (Column(name, name, "score") for name in self.mean)
        with_intervals = any(row.interval for row in self.rows)
        columns = (
            Column("rank", "Rank", "count"),
            Column("team", "Team"),
            Column("run", "Run" if any(row.run != row.team for row in self.rows) else None),
            first,
            *[Column("interval", "95% interval", "interval")] * with_intervals,
            *others,
            Column("status", None),
            Column("reason", None),
            Column("signature", None),
        )
        signed = {"signature": self.signature}
        rows = [
            Row(vars(row) | row.metrics | signed, {"team": _MARKS.get(row.status, "")})
            for row in self.rows
        ]
        for name, values in (("Mean", self.mean), ("Median", self.median)):
            cells = {"team": name, "status": name.lower()} | values | signed
            rows.append(Row(cells, rule_above=name == "Mean"))
        rows += [Row(vars(run) | {"status": "refused"}, hidden=True) for run in self.refused]
        title = f"{self.title} (made-up sample)" if self.sample else self.title
        return [Table(title, columns, tuple(rows), self._notes())]

    def _notes(self) -> tuple[str, ...]:
        statuses = {row.status for row in self.rows}
        notes = [
            f"{counted(self.teams, 'team')}, ranked by {self.metric} on "
            f"{counted(self.items, 'scored item')}. {_COUNTED[self.per_team]}"
        ]
        if "post-evaluation" in statuses:
            notes.append("* Post-evaluation run: not ranked, and not in Mean or Median.")
        if "baseline" in statuses:
            notes.append("Baselines are not ranked, and not in Mean or Median.")
        notes += [f"Refused, {run.team} ({run.run}): {run.reason}" for run in self.refused]
        return (*notes, f"Signature: {self.signature}")
