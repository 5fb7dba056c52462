"""TF-IDF of word n-grams and of the character n-grams within words."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from baselines.cleaning import ADDRESS

Sparse: TypeAlias = Any

WORDS = (1, 2)
CHARACTERS = (2, 5)
# A word, a sign, or one character of Chinese or Japanese, which have no spaces.
_TOKEN = r"[^\W\u3040-\u9fff]+|\S"
_FEW_TEXTS = 1_000


class Features:
    """Each kind of n-gram keeps its ``most`` widespread ones, and has the same total weight."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._words = CountVectorizer(
            ngram_range=WORDS, token_pattern=_TOKEN, lowercase=False, dtype=np.float32
        )
        self._characters = CountVectorizer(
            ngram_range=CHARACTERS, analyzer="char_wb", lowercase=False, dtype=np.float32
        )
        self._counters = self._words, self._characters
        self._scalers: list[tuple[Any, TfidfTransformer]] = []

    def learn(self, texts: Sequence[str]) -> Sparse:
        """Choose the n-grams from these texts, and return the texts' features."""
        counts = self._count(texts, CountVectorizer.fit_transform)
        for matrix in counts:
            spread = np.bincount(matrix.indices, minlength=matrix.shape[1])
            least = 1 if len(texts) < _FEW_TEXTS else min(2, spread.max())
            kept = np.argsort(-spread, kind="stable")[: min(self._most, (spread >= least).sum())]
            scaler = TfidfTransformer(sublinear_tf=True).fit(matrix[:, kept])
            self._scalers.append((kept, scaler))
        return self._scale(counts)

    def of(self, texts: Sequence[str]) -> Sparse:
        return self._scale(self._count(texts, CountVectorizer.transform))

    def to_json(self) -> list[dict[str, float]]:
        """For each kind, its n-grams in order with their inverse document frequencies."""
        return [
            dict(zip(counter.get_feature_names_out()[kept], scaler.idf_.tolist(), strict=True))
            for counter, (kept, scaler) in zip(self._counters, self._scalers, strict=True)
        ]

    @classmethod
    def from_json(cls, kinds: list[dict[str, float]]) -> Features:
        features = cls(max(map(len, kinds)))
        for counter, frequencies in zip(features._counters, kinds, strict=True):
            counter.set_params(vocabulary=list(frequencies))
            scaler = TfidfTransformer(sublinear_tf=True)
            scaler.idf_ = np.array(list(frequencies.values()), np.float32)
            features._scalers.append((slice(None), scaler))
        return features

    def _count(self, texts: Sequence[str], count: Callable[[Any, Any], Sparse]) -> list[Sparse]:
        cleaned = [_clean(text) for text in texts]
        # A text's character n-grams are those of its words, so each word is cut up only once.
        splitter = CountVectorizer(analyzer=str.split, dtype=np.float32)
        occurrences = splitter.fit_transform(cleaned)
        pieces = count(self._characters, splitter.get_feature_names_out())
        return [count(self._words, cleaned), occurrences @ pieces]

    def _scale(self, counts: list[Sparse]) -> Sparse:
        parts = [
            scaler.transform(matrix[:, kept], copy=False)
            for matrix, (kept, scaler) in zip(counts, self._scalers, strict=True)
        ]
        return sparse.hstack(parts, format="csr").sorted_indices()


def _clean(text: str) -> str:
    return ADDRESS.sub(" url ", unicodedata.normalize("NFKC", text).lower()).strip() or "∅"
