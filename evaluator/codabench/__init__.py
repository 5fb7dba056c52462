"""A task as a Codabench bundle."""
