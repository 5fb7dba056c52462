"""A system's settings, and changing them by name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args, get_type_hints

from schemas.errors import quoted, refusal, suggestion

_BOOLEANS = {"yes": True, "true": True, "no": False, "false": False}


@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True)
class SummarySettings:
    """``docs/summaries.md`` describes each setting."""

    selection: Literal["coverage", "kl"] = "coverage"
    shortest: int = 5
    clauses: bool = True
    pool: Literal["all", "first"] = "all"


def configured(settings: Any, changes: Mapping[str, Any]) -> Any:
    """The settings with some changed. A value may be text, as typed on the command line."""
    types, values = get_type_hints(type(settings)), {}
    for typed_name, value in changes.items():
        name, text = typed_name.replace("-", "_"), str(value).strip()
        if name not in types:
            remedy = suggestion(name, types) if types else "This system has none."
            raise refusal("--set", f"there is no setting {quoted(name)}", remedy)
        values[name] = _read(name, text, types[name])
    return replace(settings, **values)


def _read(name: str, text: str, kind: Any) -> Any:
    cause = f"{name} cannot be {quoted(text)}"
    if kind is int:
        if not (text.isdecimal() and len(text) < 10 and int(text) > 0):
            raise refusal("--set", cause, "Give a whole number above 0.")
        return int(text)
    choices = _BOOLEANS if kind is bool else {choice: choice for choice in get_args(kind)}
    if choices and text.lower() not in choices:
        raise refusal("--set", cause, suggestion(text, choices))
    return choices.get(text.lower(), text)
