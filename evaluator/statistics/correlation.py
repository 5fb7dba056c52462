"""Correlations as scipy.stats gives them, which takes longer to import than a report to make."""

from __future__ import annotations

import numpy as np

from schemas.arrays import Floats, Ints


def ranks(values: Floats | Ints) -> Floats:
    """From 1 on, with their mean for equal values."""
    _, kinds, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[kinds]


def pearson(x: Floats, y: Floats) -> float:
    return float(np.corrcoef(x, y)[0, 1])


def spearman(x: Floats, y: Floats) -> float:
    return pearson(ranks(x), ranks(y))


def kendall(x: Floats, y: Floats) -> float:
    """Tau-b. A pair is counted at the highest bit in which its places among the ``y`` differ."""
    (_, across, x_ties), (_, up, y_ties) = (
        np.unique(side, return_inverse=True, return_counts=True) for side in (x, y)
    )
    size, surplus = len(x), 0
    for bit in range(len(y_ties).bit_length()):
        starts, upper = (up >> (bit + 1)) * size, (up >> bit) % 2 == 1
        lower, first = np.sort((starts + across)[~upper]), starts[upper]
        own = first + across[upper]
        agreeing = np.searchsorted(lower, own) - np.searchsorted(lower, first)
        opposed = np.searchsorted(lower, first + size) - np.searchsorted(lower, own, "right")
        surplus += int((agreeing - opposed).sum())
    untied = [(size**2 - int(ties @ ties)) / 2 for ties in (x_ties, y_ties)]
    return surplus / float(np.sqrt(untied[0] * untied[1]))


CORRELATIONS = {"pearson": pearson, "spearman": spearman, "kendall": kendall}
