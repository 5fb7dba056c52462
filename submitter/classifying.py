"""A classifier's dev score and its answers to the test set."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from baselines import Model, System, Training
from schemas.errors import counted, listing, quoted
from schemas.examples import Examples, read_examples
from schemas.items import read_test
from schemas.task import Task
from submitter.prediction import DevScore, Prediction

_HELD_OUT_SHARE = 0.15
_FEWEST_TO_SPLIT = 20


def classify(task: Task, system: System, seed: int, progress: Callable[[str], None]) -> Prediction:
    """Without a dev set, a first model is scored on a held-out part of the training set."""
    examples, items = read_examples(task, "train"), read_test(task, texts=True)
    unseen, notices = _unseen_dev(task, examples)
    if absent := examples.answers.absent_labels():
        notices.append(f"No training item has the label {listing(list(map(quoted, absent)))}.")

    def trained(on: Examples) -> Model:
        progress(f"Training {system.name} on {counted(len(on), 'item')}.")
        return system.train(Training(task, on, seed))

    model, scores = trained(examples), None
    if unseen:
        scores = DevScore.of(task, unseen.answers, model.predict(unseen.texts), held_out=False)
    elif len(set(examples.texts)) >= _FEWEST_TO_SPLIT:
        rest, part = _split(examples, seed)
        scores = DevScore.of(task, part.answers, trained(rest).predict(part.texts), held_out=True)
    progress(f"Predicting {counted(len(items), 'item')}.")
    cells = model.predict(items.table.texts("text")).cells()
    return Prediction(items, cells, scores, dict(model.settings), [*examples.notices, *notices])


def _unseen_dev(task: Task, examples: Examples) -> tuple[Examples | None, list[str]]:
    """The dev items that are not in the training set as well, and notices."""
    if "dev" not in task.files:
        return None, []
    dev = read_examples(task, "dev")
    seen = set(examples.texts)
    unseen = dev.select(np.flatnonzero([text not in seen for text in dev.texts]))
    if len(unseen) == len(dev):
        return dev, list(dev.notices)
    shared = counted(len(dev) - len(unseen), "dev text")
    return unseen, [*dev.notices, f"The dev score leaves out {shared} that the training set has."]


def _split(examples: Examples, seed: int) -> tuple[Examples, Examples]:
    """Items to train on and items to score on. Equal texts stay on one side."""
    texts = list(dict.fromkeys(examples.texts))
    size = max(1, round(len(texts) * _HELD_OUT_SHARE))
    held = {texts[n] for n in np.random.default_rng(seed).permutation(len(texts))[:size]}
    out = np.array([text in held for text in examples.texts])
    return examples.select(np.flatnonzero(~out)), examples.select(np.flatnonzero(out))
