"""The default baseline: a logistic regression a label on TF-IDF n-grams.

Each label scales the features by their naive Bayes log-count ratios (Wang and Manning 2012), and
weights its two classes equally. Cross-validation on the training set gives held-out scores, on
which the probabilities and the thresholds are fitted.
"""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from baselines.calibration import Calibration, calibrate
from baselines.decision import Decision, choose_decision
from baselines.features import CHARACTERS, WORDS, Features
from baselines.guess import Guess
from baselines.saving import read_json, write_json
from baselines.system import Training
from schemas.arrays import Flags, Floats
from schemas.ngrams import Sparse, spread
from schemas.progress import Progress
from schemas.task import Task

_ARRAYS, _REST = "linear.npz", "linear.json"
_FOLDS = 5
_ENOUGH_HELD_OUT = 10_000
_MOST_FEATURES = 200_000
_MOST_WEIGHTS = 100_000_000
_SMOOTHING = 20
_C = 1.0
_SURE = 5.0
_BATCH = 10_000
_MUCH_WORK = 15_000_000


@dataclass(frozen=True)
class Linear:
    """``weights`` has a column a label, and the intercepts in its last row."""

    features: Features
    weights: Floats
    seen: Flags
    calibration: Calibration
    decision: Decision

    @property
    def settings(self) -> Mapping[str, Any]:
        return {
            "word_ngrams": WORDS,
            "character_ngrams": CHARACTERS,
            "features": len(self.weights) - 1,
            "thresholds": self.decision.by_label(),
        }

    def predict(self, texts: Sequence[str]) -> Guess:
        batches = (self.features.of(texts[n : n + _BATCH]) for n in range(0, len(texts), _BATCH))
        scores = (_scores(batch, self.weights) for batch in batches)
        chances = np.concatenate(list(map(self.calibration.probabilities, scores))) * self.seen
        return Guess.of(self.decision.answers(chances), chances)

    def save(self, folder: Path) -> None:
        np.savez(folder / _ARRAYS, weights=self.weights, seen=self.seen, **vars(self.calibration))
        content = {"features": self.features.to_json(), "decision": self.decision.to_json()}
        write_json(folder / _REST, content)


def load(folder: Path, task: Task, progress: Progress) -> Linear:
    content = read_json(folder / _REST)
    with np.load(folder / _ARRAYS) as file:
        arrays = dict(file)
    weights, seen = arrays.pop("weights"), arrays.pop("seen")
    features = Features.from_json(content["features"])
    decision = Decision.from_json(task, content["decision"])
    return Linear(features, weights, seen, Calibration(**arrays), decision)


def train(training: Training) -> Linear:
    task, examples = training.task, training.examples
    truth = examples.answers.matrix()
    most = min(_MOST_FEATURES, _MOST_WEIGHTS // len(task.labels) // 2)
    features, matrix = Features.learn(examples.texts, most)
    # Dealing the items out in the order of their answers gives each fold its share of each.
    shuffled = np.random.default_rng(training.seed).permutation(len(truth))
    dealt = shuffled[np.argsort(examples.answers.codes[shuffled], kind="stable")]
    folds = [dealt[start::_FOLDS] for start in range(min(_FOLDS, len(dealt)))]
    folds = folds[: 1 + _ENOUGH_HELD_OUT // len(folds[0])]
    scores = []
    for fold in folds:
        rest = np.setdiff1d(dealt, fold)
        scores.append(_scores(matrix[fold], _fit(matrix[rest], truth[rest], training)))
    held_out, held_scores = np.concatenate(folds), np.concatenate(scores)
    calibration = calibrate(held_scores, truth[held_out], several=task.multi_label)
    seen = examples.answers.label_counts > 0
    probabilities = calibration.probabilities(held_scores) * seen
    decision = choose_decision(task, probabilities, examples.answers.select(held_out))
    return Linear(features, _fit(matrix, truth, training), seen, calibration, decision)


def _scores(matrix: Sparse, weights: Floats) -> Floats:
    return (matrix @ weights[:-1] + weights[-1]).astype(np.float64)


def _fit(matrix: Sparse, truth: Flags, training: Training) -> Floats:
    """A column of weights for each label. Two exclusive labels share one, with opposite signs."""
    if truth.shape[1] == 2 and not training.task.multi_label:
        return _fit_labels(matrix, truth[:, :1], training.seed) * np.array([1, -1], np.float32)
    # Processes, not threads: liblinear has one random generator, which threads would race for.
    workers = min(cpu_count(), truth.shape[1]) if matrix.nnz * truth.shape[1] > _MUCH_WORK else 1
    shares = np.array_split(truth, workers, axis=1)
    jobs = (delayed(_fit_labels)(matrix, share, training.seed) for share in shares)
    return np.hstack(Parallel(workers)(jobs))


def _fit_labels(matrix: Sparse, truth: Flags, seed: int) -> Floats:
    width = matrix.shape[1]
    overall = spread(matrix)
    energy = np.bincount(matrix.indices, matrix.data**2, width)
    weights = np.zeros((width + 1, truth.shape[1]), np.float32)
    for label, has in enumerate(truth.T):
        if has.all() or not has.any():
            weights[-1, label] = _SURE if has.any() else -_SURE
            continue
        within = spread(matrix[has])
        rates = within / has.mean() + _SMOOTHING, (overall - within) / (~has).mean() + _SMOOTHING
        scale = np.abs(np.log(rates[0] / rates[1])) + 1e-6
        scale /= np.sqrt((energy * scale**2).sum() / len(has))
        scaled = matrix.data * scale[matrix.indices], matrix.indices, matrix.indptr
        model = LogisticRegression(
            C=_C, class_weight="balanced", solver="liblinear", dual=True, tol=0.1, random_state=seed
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(sparse.csr_array(scaled, matrix.shape), has)
        weights[:, label] = np.append(model.coef_[0] * scale, model.intercept_)
    return weights
