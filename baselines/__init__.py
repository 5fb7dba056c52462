"""Systems that learn from labelled texts or from a tagged corpus, and then answer."""

from baselines.registry import SYSTEMS, find_system
from baselines.system import Model, Reading, System, Training

__all__ = ["SYSTEMS", "Model", "Reading", "System", "Training", "find_system"]
