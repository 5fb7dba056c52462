"""Factorial LDA (Paul and Dredze 2012), with priors and constraints from tags."""
