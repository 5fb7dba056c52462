"""A corpus as sentences of numbered words, each traceable to its place in a message."""

from __future__ import annotations

import re
from array import array
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from baselines.summaries.documents import Documents
from evaluator.metrics.rouge_scores import tokenizer
from schemas.arrays import Ints
from schemas.errors import refusal

_SENTENCE = re.compile(r"""\S.*?(?:[.!?…]["')\]]*(?=\s)|[。！？।]|$)""", re.MULTILINE)  # noqa: RUF001


@dataclass(frozen=True)
class Sentences:
    """Sentence n is ``texts[message[n]][starts[n]:ends[n]]``.

    Words are ROUGE's own tokens, so that lengths count as the task's limit does. ``stems`` says what
    each number stands for, and ``spellings`` how that is most often written.
    """

    documents: Documents
    message: Ints
    starts: Ints
    ends: Ints
    stems: list[str]
    spellings: list[str]

    def messages(self, size: int) -> Documents:
        """The same words, as one document for each of ``size`` messages."""
        lengths = np.bincount(self.message, self.documents.lengths, size).astype(np.int64)
        return Documents(self.documents.words, lengths, self.documents.word_types)


def split_sentences(texts: Sequence[str], language: str) -> Sentences:
    tokenize, stem = tokenizer(language).tokenize, tokenizer(language, stem=True).tokenize
    numbers: dict[str, int] = defaultdict(count().__next__)
    words, places = array("i"), array("i")
    for message, text in enumerate(texts):
        for sentence in _SENTENCE.finditer(text):
            if tokens := tokenize(sentence[0]):
                words.extend(map(numbers.__getitem__, tokens))
                places.extend((message, *sentence.span(), len(tokens)))
    if not words:
        remedy = "Fill in its texts, or set `language` if they are not in English."
        raise refusal("the corpus", "it has no words", remedy)
    surfaces, tokens = list(numbers), np.asarray(words)
    spellings: dict[str, str] = {}
    stem_of = ["".join(stem(surface)) for surface in surfaces]
    for surface in np.argsort(-np.bincount(tokens), kind="stable").tolist():
        spellings.setdefault(stem_of[surface], surfaces[surface])
    place = {key: number for number, key in enumerate(spellings)}
    message_of, starts, ends, lengths = np.reshape(places, (-1, 4)).T
    documents = Documents(
        np.array([place[key] for key in stem_of], np.int32)[tokens], lengths, len(place)
    )
    return Sentences(documents, message_of, starts, ends, list(spellings), list(spellings.values()))
