"""Texts rewritten by a chat model."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from baselines.chat.asking import Chat, Reply, Request, ask
from schemas.progress import Progress

_REQUEST = Request(
    "You rewrite texts in other words. Keep the meaning, the speaker, the language and the tone. "
    "Add nothing, and do not answer or comment on the text."
)
_MOST_USES = 2
_PREAMBLE = re.compile(
    r"^(?:(?:sure|certainly|okay)\W+)?[^\n:]{0,40}\b(?:paraphras|rewrit|rephras)[^\n:]{0,60}:\**\s*",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"(?:(?:i'm |i am )?sorry, (?:but )?|i apologi[sz]e, but )?"
    r"i(?: can't| cannot| won't| am unable to|'m unable to) "
    r"(?:help (?:with|you)|assist|comply|fulfil|provide|rewrite|paraphrase|do that)|as an ai\b",
    re.IGNORECASE,
)


def paraphrase(chat: Chat, texts: Sequence[str], seed: int, progress: Progress) -> list[str | None]:
    """None stands for a reply that is empty, unchanged, cut short or a refusal.

    One that is given for several different texts is no paraphrase of any.
    """
    questions = [f"Text: {t}\n\nRewrite this text. Reply with only the new text." for t in texts]
    found = list(map(_usable, texts, ask(chat, _REQUEST, questions, seed, progress)))
    uses = Counter(new for _, new in set(zip(texts, found, strict=True)))
    return [new if uses[new] <= _MOST_USES else None for new in found]


def _usable(original: str, reply: Reply) -> str | None:
    text = _PREAMBLE.sub("", reply.text).removeprefix("Text:").strip()
    if quoted := re.fullmatch('["\u201c]([^"\u201c\u201d]*)["\u201d]', text):
        text = quoted[1].strip()
    refused = _REFUSAL.match(text.replace("\u2019", "'")) and not _REFUSAL.match(original)
    return None if reply.cut or refused or _letters(text) in ("", _letters(original)) else text


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())
