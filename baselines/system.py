"""What a system is, and the registry of them. A system's module is imported only to train it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol

from schemas.errors import quoted, refusal, suggestion

if TYPE_CHECKING:
    from schemas.answers import Answers
    from schemas.examples import Examples
    from schemas.task import Task


@dataclass(frozen=True)
class Training:
    """All that a system is given. The same training must give the same model."""

    task: Task
    examples: Examples
    seed: int = 0
    progress: Callable[[str], None] = lambda message: None


class Model(Protocol):
    @property
    def settings(self) -> Mapping[str, Any]:
        """What the system chose, as JSON values, for the run's record."""

    def predict(self, texts: Sequence[str]) -> Answers: ...


@dataclass(frozen=True)
class System:
    """``trainer`` names a function from a Training to a Model, as ``module:function``."""

    name: str
    description: str
    trainer: str

    def train(self, training: Training) -> Model:
        return resolve_name(self.trainer)(training)


SYSTEMS = {
    system.name: system
    for system in (
        System(
            "linear", "word and character n-grams, tuned to the metric", "baselines.linear:train"
        ),
        System("majority", "the most frequent answer for every item", "baselines.floors:majority"),
        System("random", "answers drawn as often as they occur", "baselines.floors:random"),
    )
}


def find_system(name: str) -> System:
    if name not in SYSTEMS:
        raise refusal("--system", f"there is no system {quoted(name)}", suggestion(name, SYSTEMS))
    return SYSTEMS[name]
