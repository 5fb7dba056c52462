"""Texts as tokens, and tokens as batches."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from baselines.cleaning import cleaned
from baselines.neural.settings import FineTuning
from schemas.arrays import Ints

_LONGEST_TOKEN = 50
_CHUNK = 10_000
_JITTER = 0.08
_MOST_ITEMS = 128


def tokenize(tokenizer: Any, texts: Sequence[str], settings: FineTuning) -> list[Tensor]:
    """A text with too many tokens loses its middle."""
    most = settings.max_tokens or 512
    head = min(max(round(most * settings.head_share), 1), most - 1)
    tail, reach = most - head, most * _LONGEST_TOKEN
    rows = []
    for start in range(0, len(texts), _CHUNK):
        chunk = texts[start : start + _CHUNK]
        chunk = [t if len(t) <= 2 * reach else f"{t[:reach]} {t[-reach:]}" for t in chunk]
        if settings.clean:
            chunk = list(map(cleaned, chunk))
        for ids in tokenizer(chunk, return_attention_mask=False, verbose=False)["input_ids"]:
            kept = ids if len(ids) <= most else ids[:head] + ids[-tail:]
            rows.append(torch.tensor(kept or [0], dtype=torch.int32))
    return rows


def padded(rows: Sequence[Tensor], tokenizer: Any, device: torch.device) -> dict[str, Tensor]:
    ids = pad_sequence(list(rows), batch_first=True, padding_value=tokenizer.pad_token_id or 0)
    mask = torch.arange(ids.shape[1]) < torch.tensor(list(map(len, rows)))[:, None]
    return {"input_ids": ids.to(device, torch.long), "attention_mask": mask.to(device, torch.long)}


def training_batches(
    lengths: Ints, size: int, rng: np.random.Generator, *, by_length: bool
) -> list[Ints]:
    """An epoch's batches. By length they need little padding, and still differ between epochs."""
    order = rng.permutation(len(lengths))
    if by_length:
        order = np.argsort(lengths * (1 + _JITTER * rng.random(len(lengths))))
    batches = np.split(order, range(size, len(order), size))
    return [batches[number] for number in rng.permutation(len(batches))]


def prediction_batches(lengths: Sequence[int], tokens: int) -> list[Ints]:
    """Batches of similar length and of about so many tokens. The longest come first."""
    order = np.argsort(lengths, kind="stable")[::-1]
    batches: list[Ints] = []
    while len(order):
        batch, order = np.split(order, [min(max(1, tokens // lengths[order[0]]), _MOST_ITEMS)])
        batches.append(batch)
    return batches
