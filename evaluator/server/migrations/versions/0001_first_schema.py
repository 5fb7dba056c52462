"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "tasks",
        sa.Column("id", sa.Integer, primary_key=True),
        _required("name", sa.Text, unique=True),
        _required("file", sa.Text),
        sa.Column("edition", sa.Text),
        _required("revision", sa.Integer),
    )
    op.create_table(
        "editions",
        _reference("task", primary_key=True),
        sa.Column("digest", sa.Text, primary_key=True),
    )
    op.create_table(
        "files",
        _reference("task", primary_key=True),
        sa.Column("role", sa.Text, primary_key=True),
        _required("name", sa.Text),
        _required("content", sa.LargeBinary),
    )
    op.create_table(
        "teams",
        sa.Column("id", sa.Integer, primary_key=True),
        _reference("task"),
        _required("name", sa.Text),
        _required("folded_name", sa.Text),
        sa.Column("token_hash", sa.Text, unique=True),
        _required("added_at", _MOMENT),
        sa.UniqueConstraint("task_id", "folded_name"),
    )
    op.create_table(
        "runs",
        sa.Column("id", sa.Integer, primary_key=True),
        _reference("team"),
        _required("number", sa.Integer),
        *(_required(name, sa.Text) for name in ("phase", "sha256", "file", "description")),
        _required("received_at", _MOMENT),
        *(_required(n, sa.Boolean) for n in ("chosen", "withdrawn", "disqualified", "baseline")),
        sa.UniqueConstraint("team_id", "number"),
        sa.UniqueConstraint("team_id", "phase", "sha256"),
    )
    op.create_table(
        "uploads", _reference("run", primary_key=True), _required("content", sa.LargeBinary)
    )
    op.create_table(
        "scores",
        _reference("run", primary_key=True),
        sa.Column("edition", sa.Text, primary_key=True),
        _required("metrics", sa.JSON),
        _required("faults", sa.Text),
    )
    op.create_table(
        "extensions",
        _reference("team", primary_key=True),
        sa.Column("phase", sa.Text, primary_key=True),
        sa.Column("closes", _MOMENT),
        _required("runs", sa.Integer),
    )
    op.create_table(
        "releases",
        _reference("task", primary_key=True),
        sa.Column("phase", sa.Text, primary_key=True),
        _required("released_at", _MOMENT),
    )
    op.create_table(
        "log",
        sa.Column("id", sa.Integer, primary_key=True),
        _reference("task", index=True),
        _required("at", _MOMENT),
        *(_required(name, sa.Text) for name in ("action", "subject", "reason")),
    )


def _required(name: str, *kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, *kind, nullable=False, **options)


def _reference(owner: str, **options: Any) -> sa.Column[Any]:
    return _required(f"{owner}_id", sa.Integer, sa.ForeignKey(f"{owner}s.id"), **options)
