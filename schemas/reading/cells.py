"""The text of a value from a spreadsheet, a JSON record or a Python object."""

from __future__ import annotations

import json
from numbers import Real

import numpy as np

# Spreadsheets keep 15 digits of a number, and floats hardly more.
_EXACT_BELOW = 1e15


def cell_text(value: object) -> str:
    """What the value would be in a CSV file. A list becomes a JSON list.

    A float too large to be exact is written as a spreadsheet shows it, so that it is refused as a
    rounded id and cannot pass for another one.
    """
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, float | np.floating):
        if value != value:
            return ""
        if abs(float(value)) >= _EXACT_BELOW:
            return f"{value:.5E}"
        return str(int(value)) if value == int(value) else str(value)
    if isinstance(value, list | tuple | set | frozenset | np.ndarray):
        items = [cell_text(item) if isinstance(item, Real | None) else str(item) for item in value]
        return json.dumps(items, ensure_ascii=False)
    return str(value)
