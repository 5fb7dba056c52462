"""Many logistic regressions on one sparse matrix, fitted together.

A step reads the matrix twice for all of them, where liblinear reads it for each in turn. The method
is Polak and Ribière's conjugate gradients with a diagonal preconditioner. The tests hold its result
to scikit-learn's.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from schemas.arrays import Flags, Floats
from schemas.ngrams import Sparse, with_cells

_MOST_STEPS = 100
_TOLERANCE = 1e-3
# p(1 - p) of a usual item once the fit is good. It sets the pace, and not the result.
_CURVATURE = 0.02
_TINY = np.float32(1e-20)

_dots = partial(np.einsum, "ij,ij->j")


def fit_logistic(matrix: Sparse, truth: Flags, costs: Floats, penalties: Floats) -> Floats:
    """For each column, the weights w that minimize sum(costs * log loss) + sum(penalties * w²) / 2.

    ``truth`` and ``costs`` have a row for each item, and ``penalties`` one for each feature. All
    numbers are float32. It is fastest if ``matrix`` is stored by column.
    """
    pace = 1 / (penalties + with_cells(matrix, matrix.data**2).T @ (_CURVATURE * costs))
    # The penalty's gradient, ``pull``, stands in for the weights. ``size`` is twice the penalty.
    pull, direction, earlier = (np.zeros_like(penalties) for _ in range(3))
    scores, steepness = np.zeros_like(costs), np.ones(costs.shape[1], np.float32)
    size = np.zeros_like(steepness)
    for _ in range(_MOST_STEPS):
        errors = costs * (_sigmoid(scores) - truth)
        gradient = matrix.T @ errors
        gradient += pull
        overlap = _dots(gradient, earlier)
        paced = np.multiply(gradient, pace, out=earlier)
        before, steepness = steepness, _dots(gradient, paced)
        if (steepness <= _TOLERANCE * size).all():
            break
        direction *= np.maximum(steepness - overlap, 0) / (before + _TINY)
        direction -= paced
        more_pull, change = np.multiply(direction, penalties, out=gradient), matrix @ direction
        slope, bend = _dots(direction, pull), _dots(direction, more_pull)
        length = _best_length(scores, change, truth, costs, slope, bend)
        pull += np.multiply(more_pull, length, out=more_pull)
        scores += length * change
        size += length * (2 * slope + length * bend)
    return pull / penalties


def _best_length(
    scores: Floats, change: Floats, truth: Flags, costs: Floats, slope: Floats, bend: Floats
) -> Floats:
    """How far to go along a direction, on which the penalty has this slope and second derivative.

    By Newton's method, and by halving where that would overshoot a known bound.
    """
    weighted = costs * change
    length, low, high = (np.full_like(slope, start) for start in (0, -np.inf, np.inf))
    for _ in range(3):
        chances = _sigmoid(scores + length * change)
        rise = _dots(weighted, chances - truth) + slope + length * bend
        low, high = np.where(rise <= 0, length, low), np.where(rise >= 0, length, high)
        length = length - rise / (_dots(weighted * change, chances * (1 - chances)) + bend + _TINY)
        length = np.where((low <= length) & (length <= high), length, (low + high) / 2)
    return length


def _sigmoid(scores: Floats) -> Floats:
    """Several times as fast as scipy's expit."""
    return 0.5 + 0.5 * np.tanh(0.5 * scores)
