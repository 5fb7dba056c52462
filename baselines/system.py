"""What a system is, and the registry of them. A system's module is imported only to train it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Protocol

from baselines.flda.settings import FldaSettings
from baselines.settings import NoSettings, SummarySettings, configured
from schemas.errors import quoted, refusal, suggestion

if TYPE_CHECKING:
    from baselines.summaries.summarizer import Summarizer
    from schemas.answers import Answers
    from schemas.corpus import Corpus
    from schemas.examples import Examples
    from schemas.task import Task


@dataclass(frozen=True)
class Training:
    """All that a classifier is given. The same training must give the same model."""

    task: Task
    examples: Examples
    seed: int = 0


@dataclass(frozen=True)
class Reading:
    """All that a summarizer is given. ``model`` names a saved model to use in place of training."""

    task: Task
    corpus: Corpus
    settings: Any
    seed: int = 0
    progress: Callable[[str], None] = lambda message: None
    model: Path | None = None


class Model(Protocol):
    @property
    def settings(self) -> Mapping[str, Any]:
        """What the system chose, as JSON values, for the run's record."""

    def predict(self, texts: Sequence[str]) -> Answers: ...


@dataclass(frozen=True)
class System:
    """``classifier`` and ``summarizer`` name functions as ``module:function``.

    The first takes a Training to a Model, and the second a Reading to a Summarizer. ``settings``
    holds the defaults, and each preset some changes to them.
    """

    name: str
    description: str
    classifier: str = ""
    summarizer: str = ""
    settings: Any = field(default_factory=NoSettings)
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    saves: bool = False

    def train(self, training: Training) -> Model:
        return resolve_name(self.classifier)(training)

    def read(self, reading: Reading) -> Summarizer:
        return resolve_name(self.summarizer)(reading)

    def configure(self, preset: str | None, changes: Mapping[str, Any]) -> Any:
        """The defaults, then the preset's changes, then the user's."""
        if preset is not None and preset not in self.presets:
            remedy = suggestion(preset, self.presets) if self.presets else "It has none."
            raise refusal("--preset", f"{self.name} has no preset {quoted(preset)}", remedy)
        return configured(self.settings, {**self.presets.get(preset or "", {}), **changes})


_KL = {"selection": "kl", "shortest": 10, "clauses": False, "pool": "first"}
_STUDY = _KL | {"iterations": 2_000, "constrain": "all-but-last"}
SYSTEMS = {
    system.name: system
    for system in (
        System("linear", "word and character n-grams", classifier="baselines.linear:train"),
        System("majority", "the most frequent answer", classifier="baselines.floors:majority"),
        System(
            "random",
            "answers drawn as often as they occur, or random snippets",
            classifier="baselines.floors:random",
            summarizer="baselines.summaries.counting:random",
        ),
        System(
            "unigram",
            "snippets that follow the word counts of the target's messages",
            summarizer="baselines.summaries.counting:unigram",
            settings=SummarySettings(),
            presets={"kl": _KL},
        ),
        System(
            "flda",
            "snippets that follow the target's words in factorial LDA",
            summarizer="baselines.flda.summarizing:summarizer",
            settings=FldaSettings(),
            presets={"kl": _KL, "flda-1": _STUDY | {"messages": "tagged"}, "flda-2": _STUDY},
            saves=True,
        ),
    )
}


def find_system(task: Task, name: str | None) -> System:
    """A system that suits the task; by default ``linear``, or ``flda`` for a tagged corpus."""
    suitable = {
        system.name: system
        for system in SYSTEMS.values()
        if (system.summarizer if task.is_text else system.classifier)
    }
    name = name or ("flda" if task.factors else "unigram" if task.is_text else "linear")
    if name not in suitable:
        cause = f"there is no system {quoted(name)} for a {task.kind} task"
        raise refusal("--system", cause, suggestion(name, suitable))
    return suitable[name]
