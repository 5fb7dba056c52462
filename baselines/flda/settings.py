"""How a factorial LDA model is trained, and how it picks snippets."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from baselines.settings import SummarySettings


@dataclass(frozen=True)
class FldaSettings(SummarySettings):
    """``docs/flda.md`` describes each setting."""

    iterations: int = 500
    samples: int = 100
    messages: Literal["all", "tagged"] = "all"
    constrain: str = "all"
    tag_priors: bool = True
    structure: bool = True
    sparsity: bool = True
    update_priors: bool = True
    warm_up: int = 100
    min_count: int = 1
    most_words: int = 50_000
    threads: int = 0
