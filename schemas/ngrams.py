"""Counting the n-grams of words or of characters.

scikit-learn's vectorizers build each n-gram as a string, and take over a second to import. Here an
n-gram is a 64-bit hash, worked out for all places at once.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from schemas.arrays import Floats, Ints, Words, strings
from schemas.ids import fingerprints, scramble

Sparse: TypeAlias = Any


class NGrams:
    """Those of ``shortest`` to ``longest`` symbols in each of some sequences.

    A sequence is a list of words, or a string. ``keys`` has the distinct n-grams' hashes in order.
    """

    def __init__(self, sequences: Iterable[Sequence[str]], shortest: int, longest: int) -> None:
        self._symbols, self._numbers, lengths = _numbered(sequences)
        self._rows = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        self._count = len(lengths)
        found = list(_hashes(self._symbols, self._numbers, lengths, longest))[shortest - 1 :]
        self._starts = np.concatenate([starts for starts, _ in found])
        self._sizes = np.repeat(
            np.arange(shortest, longest + 1, dtype=np.int8), [len(k) for _, k in found]
        )
        self.keys, self._columns = np.unique(
            np.concatenate([keys for _, keys in found]), return_inverse=True
        )

    def counts(self, keys: Words | None = None) -> Sparse:
        """A row for each sequence, and a column for each of ``keys``: by default, its own."""
        rows, columns = self._rows[self._starts], self._columns
        if keys is not None:
            _, ours, theirs = np.intersect1d(self.keys, keys, True, return_indices=True)
            places = np.full(len(self.keys), -1)
            places[ours] = theirs
            columns = places[columns]
            rows, columns = rows[columns >= 0], columns[columns >= 0]
        cells = np.ones(len(rows), np.float32), (rows, columns.astype(np.int32))
        return sparse.csr_array(cells, (self._count, len(self.keys if keys is None else keys)))

    def spelled(self, keys: Words, separator: str) -> list[str]:
        """Some of these n-grams as text."""
        example = np.empty(len(self.keys), np.int64)
        example[self._columns] = np.arange(len(self._columns))
        places = example[np.searchsorted(self.keys, keys)]
        symbols = np.array(self._symbols, object)[self._numbers].tolist()
        spans = zip(self._starts[places].tolist(), self._sizes[places].tolist(), strict=True)
        return [separator.join(symbols[start : start + size]) for start, size in spans]


def keys_of(ngrams: Iterable[Sequence[str]]) -> Words:
    """The hash of each sequence as a whole."""
    symbols, numbers, lengths = _numbered(ngrams)
    keys, firsts = np.zeros(len(lengths), np.uint64), np.cumsum(lengths) - lengths
    hashes = _hashes(symbols, numbers, lengths, int(lengths.max(initial=0)))
    for size, (starts, found) in enumerate(hashes, 1):
        keys[lengths == size] = found[np.searchsorted(starts, firsts[lengths == size])]
    return keys


def spread(counts: Sparse) -> Ints:
    """How many rows have each n-gram."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


def inverse_frequencies(counts: Sparse) -> Floats:
    return (np.log((1 + counts.shape[0]) / (1 + spread(counts))) + 1).astype(np.float32)


def tf_idf(counts: Sparse, inverse: Floats) -> Sparse:
    """With 1 + the logarithm of each count, in rows of length 1."""
    values = (1 + np.log(counts.data)) * inverse[counts.indices]
    rows = np.repeat(np.arange(counts.shape[0], dtype=np.int32), np.diff(counts.indptr))
    values /= np.sqrt(np.bincount(rows, values**2), dtype=np.float32)[rows]
    return sparse.csr_array((values, counts.indices, counts.indptr), counts.shape)


def _numbered(sequences: Iterable[Sequence[str]]) -> tuple[list[str], Ints, Ints]:
    """The distinct symbols, each place's number among them, and each sequence's length."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    lengths = []

    def measured(sequence: Sequence[str]) -> Sequence[str]:
        lengths.append(len(sequence))
        return sequence

    places = map(numbers.__getitem__, chain.from_iterable(map(measured, sequences)))
    numbered = np.fromiter(places, np.int32)
    return list(numbers), numbered, np.array(lengths, np.int64)


def _hashes(
    symbols: list[str], numbers: Ints, lengths: Ints, longest: int
) -> Iterator[tuple[Ints, Words]]:
    """For each size from 1 on: where its n-grams start, and their hashes."""
    codes = fingerprints(strings(symbols))[numbers]
    room = np.repeat(np.cumsum(lengths), lengths) - np.arange(len(codes))
    starts, keys = np.arange(len(codes), dtype=np.int32), codes
    for size in range(1, longest + 1):
        if size > 1:
            fits = room[starts] >= size
            starts = starts[fits]
            keys = scramble(keys[fits]) ^ codes[starts + size - 1]
        yield starts, keys
