"""Which differences are real: intervals, paired tests and rank ranges."""
