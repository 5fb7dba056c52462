"""A run's results label by label."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from heapq import nlargest

import numpy as np

from evaluator.metrics import Pairs
from evaluator.metrics.by_label import FORMULAS, label_counts, split_counts
from evaluator.tables import Column, Row, Table

NO_ANSWER = ""
Confusion = dict[str, dict[str, int]]
_WIDEST_MATRIX = 20


@dataclass(frozen=True)
class LabelScore:
    """``support`` counts the items that have the label in the gold."""

    label: str
    precision: float
    recall: float
    f1: float
    support: int
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int


def label_scores(pairs: Pairs) -> tuple[LabelScore, ...]:
    hits, alarms, misses = counts = split_counts(pairs.statistics(label_counts).total)
    scores = [FORMULAS[name](*counts).tolist() for name in ("precision", "recall", "f1")]
    rest = len(pairs.patterns) - hits - alarms - misses
    whole = [column.astype(int).tolist() for column in (hits + misses, *counts, rest)]
    return tuple(map(LabelScore, pairs.gold.vocabulary.labels, *scores, *whole))


def confusion(pairs: Pairs) -> Confusion:
    """For each label of a single-label gold, how often each answer was given, where it was."""
    vocabulary = pairs.gold.vocabulary
    names = [*vocabulary.labels, NO_ANSWER]
    gold, run = (
        np.array([answer.bit_length() - 1 for answer in side.sets])[side.codes].tolist()
        for side in (pairs.gold, pairs.run)
    )
    matrix: Confusion = {label: {} for label in vocabulary.labels}
    for truth, answer, count in zip(gold, run, pairs.counts.tolist(), strict=True):
        matrix[names[truth]][names[answer]] = count
    return matrix


def label_table(scores: Sequence[LabelScore]) -> Table:
    columns = (
        Column("label", "Label"),
        Column("precision", "Precision", "score"),
        Column("recall", "Recall", "score"),
        Column("f1", "F1", "score"),
        Column("support", "Support", "count"),
    )
    return Table("By label", columns, tuple(Row(asdict(score)) for score in scores))


def binary_confusion_table(scores: Sequence[LabelScore]) -> Table:
    keys = "true_positives", "false_positives", "false_negatives", "true_negatives"
    counts = (Column(key, key.replace("_", " ").capitalize(), "count") for key in keys)
    rows = tuple(Row(asdict(score)) for score in scores)
    return Table("Confusion matrix of each label", (Column("label", "Label"), *counts), rows)


def confusion_table(matrix: Mapping[str, Mapping[str, int]]) -> Table:
    """The whole matrix or, where that is too wide to read, its largest errors."""
    if len(matrix) > _WIDEST_MATRIX:
        errors = [
            (count, truth, answer or "(none)")
            for truth, answers in matrix.items()
            for answer, count in answers.items()
            if answer != truth
        ]
        worst = (Row({"items": n, "gold": g, "answer": a}) for n, g, a in nlargest(20, errors))
        columns = (
            Column("gold", "Gold"),
            Column("answer", "Answer"),
            Column("items", "Items", "count"),
        )
        notes = ("The JSON output has the whole confusion matrix.",)
        return Table("Most frequent confusions", columns, tuple(worst), notes)
    given = [*matrix, *[NO_ANSWER] * any(NO_ANSWER in answers for answers in matrix.values())]
    counts = (Column(f"as {answer}", answer or "(none)", "count") for answer in given)
    rows = tuple(
        Row({"gold": truth} | {f"as {answer}": answers.get(answer, 0) for answer in given})
        for truth, answers in matrix.items()
    )
    title = "Confusion matrix: the gold in rows, the run's answers in columns"
    return Table(title, (Column("gold", "Gold"), *counts), rows)
