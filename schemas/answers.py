"""The answers of a run, of the gold or of a training set."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from schemas.arrays import Flags, Ints, Words
from schemas.labels import Vocabulary


@dataclass(frozen=True, eq=False)
class Answers:
    """One set of labels an item.

    ``sets`` holds the distinct answers in ascending order, each an int with a bit for each label,
    and ``codes`` says which of them each item has. So work on an answer is done once however many
    items have it, and does not depend on their order.
    """

    vocabulary: Vocabulary
    sets: tuple[int, ...]
    codes: Ints

    @classmethod
    def of(
        cls, vocabulary: Vocabulary, answers: Sequence[int], rows: Ints | None = None
    ) -> Answers:
        """The answers in order or, with ``rows``, ``answers[row]`` for each row."""
        sets = sorted(set(answers))
        code = {answer: place for place, answer in enumerate(sets)}
        codes = np.fromiter(map(code.__getitem__, answers), np.int32, len(answers))
        return cls(vocabulary, tuple(sets), codes if rows is None else codes[rows])

    @classmethod
    def from_matrix(cls, vocabulary: Vocabulary, matrix: Flags) -> Answers:
        """From an items-by-labels matrix."""
        packed = np.packbits(matrix, axis=1, bitorder="little")
        return cls.of(vocabulary, [int.from_bytes(row.tobytes(), "little") for row in packed])

    def __len__(self) -> int:
        return len(self.codes)

    def select(self, rows: Ints) -> Answers:
        return self.with_codes(self.codes[rows])

    def with_codes(self, codes: Ints) -> Answers:
        return Answers(self.vocabulary, self.sets, codes)

    def placed(self, items: Ints, size: int) -> Answers:
        """Answers to ``size`` items: these at ``items``, and the others unanswered."""
        sets = self.sets
        if sets[-1:] != (self.vocabulary.unanswered,):
            sets += (self.vocabulary.unanswered,)
        codes = np.full(size, len(sets) - 1, np.int32)
        codes[items] = self.codes
        return Answers(self.vocabulary, sets, codes)

    @cached_property
    def words(self) -> Words:
        """``sets`` as rows of 64-bit words, with room for the mark of an unanswered item."""
        width = len(self.vocabulary.labels) // 64 + 1
        if width == 1:
            return np.array(self.sets, "<u8").reshape(-1, 1)
        packed = b"".join(answer.to_bytes(8 * width, "little") for answer in self.sets)
        return np.frombuffer(packed, "<u8").reshape(-1, width)

    @property
    def unanswered(self) -> Flags:
        marked = self.sets[-1] == self.vocabulary.unanswered
        return self.codes == (len(self.sets) - 1 if marked else -1)

    @cached_property
    def numbers(self) -> Ints:
        """Each item's label by number, where it has just one. Unanswered is one past the last."""
        return np.array([answer.bit_length() - 1 for answer in self.sets], np.int32)[self.codes]

    def matrix(self) -> Flags:
        """An items-by-labels matrix."""
        count = len(self.vocabulary.labels)
        bits = np.unpackbits(self.words.view(np.uint8), axis=1, count=count, bitorder="little")
        return bits.astype(bool)[self.codes]

    @cached_property
    def label_counts(self) -> Ints:
        """How many items have each label."""
        rows, labels = set_bits(self.words)
        items = np.bincount(self.codes, minlength=len(self.sets))
        size = len(self.vocabulary.labels)
        return np.bincount(labels, items[rows], size + 1)[:size].astype(np.int64)

    def absent_labels(self) -> list[str]:
        counts = zip(self.vocabulary.labels, self.label_counts, strict=True)
        return [label for label, count in counts if not count]

    def cells(self) -> list[str]:
        """Each item's answer as it is written in a file."""
        written = np.array([self.vocabulary.write(answer) for answer in self.sets], object)
        return written[self.codes].tolist()


def shared_sets(runs: Sequence[Answers]) -> list[Answers]:
    """The same answers, with codes that mean the same in all of them."""
    every = Answers.of(runs[0].vocabulary, [answer for run in runs for answer in run.sets])
    recodings = np.split(every.codes, np.cumsum([len(run.sets) for run in runs])[:-1])
    return [every.with_codes(new[run.codes]) for run, new in zip(runs, recodings, strict=True)]


def set_bits(words: Words) -> tuple[Ints, Ints]:
    """The row and the number of every bit that is set, in time proportional to their count."""
    flat = words.ravel()
    places = np.flatnonzero(flat).astype(np.int32)
    left = flat[places]
    rows, bits = [places[:0]], [places[:0]]
    while len(left):
        rest = left & (left - np.uint64(1))
        row, word = np.divmod(places, words.shape[1])
        rows.append(row)
        bits.append(word * 64 + np.bitwise_count((left ^ rest) - np.uint64(1)))
        more = rest != 0
        places, left = places[more], rest[more]
    return np.concatenate(rows), np.concatenate(bits)
