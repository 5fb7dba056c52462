"""Differences in how labelled and unlabelled texts were saved, which would mark the decoys."""

from __future__ import annotations

import html
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial

from schemas.errors import listing

_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
_SIGN = r"[.,;:!?()]"
_EVENERS: dict[str, Callable[[str], str]] = {
    "HTML entities are decoded": html.unescape,
    "Unicode is normalized": partial(unicodedata.normalize, "NFKC"),
    "quotes are straight": lambda text: text.translate(_QUOTES),
    "line breaks and runs of spaces are one space": lambda text: " ".join(text.split()),
    "no space stands before punctuation": partial(re.compile(rf" +(?={_SIGN})").sub, ""),
    "letters are in lower case": str.lower,
    "web addresses are removed": partial(re.compile(r"(?i) ?(https?://\S+|httpurl|<url>)").sub, ""),
    "mentions are masked": partial(re.compile(r"(?<!\w)@(?!USER\b|user\b)\w+").sub, "@user"),
}
_SAMPLE = 5_000
_LEAST_GAP, _LEAST_RATIO, _FEWEST_CHANGED = 0.02, 10, 10


def evened(labelled: list[str], pool: list[str]) -> tuple[list[str], list[str], list[str]]:
    """Both lots of texts, without any habit that only one of them has, and notices."""
    done = []
    for effect, even in _EVENERS.items():
        samples = [texts[:: 1 + len(texts) // _SAMPLE] for texts in (labelled, pool)]
        low, high = sorted(_share_changed(even, sample) for sample in samples)
        clear = high * min(map(len, samples)) >= _FEWEST_CHANGED
        if clear and high - low > _LEAST_GAP and high > _LEAST_RATIO * low:
            labelled, pool = ([even(t).strip() or t for t in texts] for texts in (labelled, pool))
            done.append(effect)
    notice = (
        "The labelled texts and the decoys were saved differently, so in all released texts "
        f"{listing(done, most=len(_EVENERS))}."
    )
    return labelled, pool, [notice] if done else []


def _share_changed(even: Callable[[str], str], texts: Sequence[str]) -> float:
    return sum(even(text) != text for text in texts) / len(texts)
