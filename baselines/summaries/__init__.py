"""Extractive summaries of a tagged corpus."""
