"""Systems that learn from labelled texts and predict, behind one interface."""

from baselines.system import SYSTEMS, Model, System, Training, find_system

__all__ = ["SYSTEMS", "Model", "System", "Training", "find_system"]
