"""A system's settings, and changing them by name."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from schemas.errors import quoted, refusal, suggestion

_BOOLEANS = {"yes": True, "true": True, "no": False, "false": False}


@dataclass(frozen=True)
class Bounds:
    least: float
    most: float
    wording: str


_POSITIVE = Bounds(1, 1e9, "a whole number above 0")
Count = Annotated[int, Bounds(0, 1e9, "a whole number, 0 or more")]
Share = Annotated[float, Bounds(0, 1, "a number from 0 to 1")]
Rate = Annotated[float, Bounds(1e-12, 1 - 1e-12, "a number between 0 and 1")]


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
    """The settings with some changed. A value may be text, as typed on the command line.

    A setting that may be None is typed as ``auto``, which leaves it to the system.
    """
    types, values = get_type_hints(type(settings), include_extras=True), {}
    for typed_name, value in changes.items():
        name, text = typed_name.replace("-", "_"), str(value).strip()
        if name not in types:
            remedy = suggestion(name, types) if types else "This system has none."
            raise refusal("--set", f"there is no setting {quoted(name)}", remedy)
        values[name] = _read(name, "auto" if value is None else text, types[name])
    return replace(settings, **values)


def _read(name: str, text: str, kind: Any) -> Any:
    cause = f"{name} cannot be {quoted(text)}"
    if NoneType in get_args(kind):
        return None if text.lower() == "auto" else _read(name, text, get_args(kind)[0])
    if kind is int or get_origin(kind) is Annotated:
        number, bounds = get_args(kind) or (int, _POSITIVE)
        with suppress(ValueError):
            if bounds.least <= number(text) <= bounds.most:
                return number(text)
        raise refusal("--set", cause, f"Give {bounds.wording}.")
    choices = _BOOLEANS if kind is bool else {choice: choice for choice in get_args(kind)}
    if choices and text.lower() not in choices:
        raise refusal("--set", cause, suggestion(text, choices))
    return choices.get(text.lower(), text)
