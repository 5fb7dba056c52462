"""From a folder of runs to a ranked board."""
