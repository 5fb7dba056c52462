"""What all results have in common: they print, display in a notebook and convert."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from evaluator import tables
from evaluator.tables import Table, as_json

if TYPE_CHECKING:
    import pandas as pd


class Result(ABC):
    """``notices`` holds what the commands print to standard error."""

    notices: tuple[str, ...]

    @abstractmethod
    def tables(self) -> list[Table]:
        """The result as tables, the main one first."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What ``--format json`` prints."""

    def to_frame(self) -> pd.DataFrame:
        """The main table, unrounded."""
        import pandas as pd

        table = self.tables()[0]
        return pd.DataFrame(table.records(), columns=table.keys())

    def to_bytes(self, format: str, *, digits: int = 4) -> bytes:
        """The content of a file in this format. CSV holds the main table alone."""
        if format == "json":
            return as_json.dump(self.to_dict())
        chosen = self.tables()[: 1 if format == "csv" else None]
        return tables.render([replace(table, digits=digits) for table in chosen], format)

    def render(self, format: str = "text", *, digits: int = 4) -> str:
        return self.to_bytes(format, digits=digits).decode()

    def __str__(self) -> str:
        return self.render().rstrip("\n")

    def _repr_html_(self) -> str:
        from html import escape

        notices = "".join(f"<p><i>{escape(notice)}</i></p>" for notice in self.notices)
        return self.render("html") + notices
