"""Systems that learn from labelled texts or from a tagged corpus, and then answer."""

from baselines.system import SYSTEMS, Model, Reading, System, Training, find_system

__all__ = ["SYSTEMS", "Model", "Reading", "System", "Training", "find_system"]
