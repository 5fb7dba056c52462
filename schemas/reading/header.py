"""Finding where a table starts and which column plays which role."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from schemas.errors import Fault, InputError, listing, quoted
from schemas.labels import Vocabulary, folded

HEAD_ROWS = 50
Row = Sequence[str]


@dataclass(frozen=True)
class Shape:
    """What a caller needs from a table.

    ``columns`` gives the names that each known role goes by; only ``required`` and ``optional``
    roles are read. ``order`` gives the roles of a file with no header, which is the normal case if
    ``headerless``, and otherwise accepted only where the first row is plainly data. ``lenient``
    lets the only column left over stand in for a missing one; it suits runs, whose every value is
    checked afterwards.
    """

    what: str
    columns: Mapping[str, Sequence[str]]
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    order: tuple[str, ...] = ()
    headerless: bool = False
    lenient: bool = False
    vocabulary: Vocabulary | None = None

    @property
    def positional(self) -> bool:
        """Whether a row's place says which item it is, so that blank rows count."""
        return self.headerless and "id" not in self.order

    @cached_property
    def roles(self) -> dict[str, tuple[str, int]]:
        """For each name, its role and how early it comes among the role's names."""
        return {
            _key(name): (role, place)
            for role, names in self.columns.items()
            for place, name in reversed(list(enumerate(names)))
        }

    def is_answer(self, cell: str) -> bool:
        return self.vocabulary is not None and self.vocabulary.accepts(cell.strip())


@dataclass(frozen=True)
class Header:
    """How to read the rows from ``start`` on.

    A role's text is that of its cells, joined by commas: there are several where each label has a
    0/1 column (``indicators``). With ``open_ended``, the answer takes all the cells to the end of
    the row, as an unquoted list of labels does. ``named`` counts the roles that the header names.
    """

    start: int
    width: int
    cells: Mapping[str, tuple[int, ...]]
    named: int = 0
    indicators: bool = False
    open_ended: bool = False
    notices: tuple[str, ...] = ()
    ambiguity: tuple[str, str] | None = None

    @property
    def is_pair(self) -> bool:
        """Whether a row is just an id and then its answer."""
        return self.width == 2 and self.cells == {"id": (0,), "answer": (1,)}

    def fits(self, row: Row) -> bool:
        return len(row) >= self.width and (self.open_ended or is_blank(row[self.width :]))

    def holds_answer(self, row: Row, shape: Shape) -> bool:
        """Whether a row is plainly data."""
        if self.indicators or "answer" not in self.cells or not self.fits(row):
            return False
        answer = row[self.cells["answer"][0]].strip()
        return shape.is_answer(answer) if answer else self.open_ended and not is_blank(row)


def is_comment(row: Row) -> bool:
    return bool(row) and row[0].lstrip().startswith(("#", "```"))


def is_blank(row: Row) -> bool:
    return not "".join(row).strip()


def find_header(rows: Sequence[Row], shape: Shape) -> Header | None:
    """The best reading of a table's first rows: by the names in one, or else by position."""
    headers = [
        replace(header, start=number + 1)
        for number, row in enumerate(rows)
        if not is_comment(row) and (header := match_names(row, shape))
    ]
    best = max(headers, key=lambda header: header.named, default=None)
    if best is None or (best.named == 1 and best.holds_answer(rows[best.start - 1], shape)):
        return _by_position(rows, shape)
    above = [row for row in rows[: best.start - 1] if not is_blank(row) and not is_comment(row)]
    filled = any(not is_blank(row[1:]) for row in above) or best.width == 1
    if above and filled and all(best.holds_answer(row, shape) for row in above):
        ambiguity = "the header comes after rows of data", "Move it to the top."
        return replace(best, ambiguity=ambiguity)
    return best


def match_names(names: Row, shape: Shape) -> Header | None:
    """The header that these column names make, if they cover the required roles."""
    keys = [_key(name) for name in names]
    found: dict[str, list[int]] = {}
    for cell, key in enumerate(keys):
        if key in shape.roles:
            found.setdefault(shape.roles[key][0], []).append(cell)
    if not found:
        return None
    wanted = shape.required + shape.optional
    cells: dict[str, tuple[int, ...]] = {
        role: (min(places, key=lambda cell: shape.roles[keys[cell]][1]),)
        for role, places in found.items()
        if role in wanted
    }
    header = Header(0, len(names), cells, len(found), ambiguity=_ambiguity(names, found, wanted))
    if "answer" in wanted and "answer" not in cells and (ticks := _indicators(names, shape)):
        header = replace(
            header, cells=cells | {"answer": ticks}, named=len(found) + 1, indicators=True
        )
    missing = [role for role in shape.required if role not in header.cells]
    if missing:
        spare = [cell for cell, key in enumerate(keys) if key and key not in shape.roles]
        if not (shape.lenient and cells and len(missing) == len(spare) == 1):
            return None
        name = names[spare[0]]
        if shape.vocabulary and shape.vocabulary.find(name.strip()):
            return None  # One label's 0/1 column, not a column of labels.
        notice = f"the column {quoted(name)} was read as {quoted(shape.columns[missing[0]][0])}."
        header = replace(header, cells=cells | {missing[0]: (spare[0],)}, notices=(notice,))
    last = max((cell for cell, key in enumerate(keys) if key), default=-1)
    return replace(header, open_ended=_several(shape) and header.cells.get("answer") == (last,))


def accept(header: Header | None, first: Row, source: str, shape: Shape) -> Header:
    """The header, if there is one and it can be read in only one way."""
    if header is None:
        raise InputError(Fault(source, *missing_columns(first, shape)))
    if header.ambiguity:
        raise InputError(Fault(source, *header.ambiguity, (header.start,) if header.start else ()))
    return header


def missing_columns(names: Row, shape: Shape) -> tuple[str, str]:
    """The cause and the remedy for column names that do not cover the required roles."""
    present = {shape.roles[key][0] for key in map(_key, names) if key in shape.roles}
    missing = [role for role in shape.required if role not in present] or shape.required
    wanted = " and no column ".join(" or ".join(map(quoted, shape.columns[r])) for r in missing)
    found = listing([quoted(name) for name in names if name.strip()], most=8) or "nothing"
    remedy = f"Name the columns {listing([quoted(shape.columns[r][0]) for r in shape.required])}."
    if shape.vocabulary and "answer" in missing and len(present) > 0:
        ticked = sum({shape.vocabulary.find(name.strip()) for name in names})
        if ticked:
            absent = shape.vocabulary.names(~ticked & (shape.vocabulary.unanswered - 1))
            remedy = f"Or, with one 0/1 column a label, add {listing(list(map(quoted, absent)))}."
        elif any(re.search("prob|score|logit", name, re.IGNORECASE) for name in names):
            remedy += " If these are probabilities, turn them into labels first."
    return f"there is no column {wanted}; found {found}", remedy


def _key(name: str) -> str:
    key = re.sub(r"[\s_-]+", "_", folded(name).strip("\N{ZERO WIDTH NO-BREAK SPACE}"))
    # pandas reads a column with no name as "Unnamed: 0", and writes that name back.
    return "" if key.startswith("unnamed:") else key


def _several(shape: Shape) -> bool:
    return shape.vocabulary is not None and shape.vocabulary.several


def _ambiguity(
    names: Row, found: Mapping[str, list[int]], wanted: Sequence[str]
) -> tuple[str, str] | None:
    for role, cells in found.items():
        same_name = len({_key(names[cell]) for cell in cells}) < len(cells)
        if role in wanted and len(cells) > 1 and (role == "answer" or same_name):
            columns = listing([quoted(names[cell]) for cell in cells])
            return f"the columns {columns} each give the {role}", "Keep only one of them."
    return None


def _indicators(names: Row, shape: Shape) -> tuple[int, ...]:
    """Each label's column, where every label has exactly one."""
    if shape.vocabulary is None:
        return ()
    found = [(shape.vocabulary.find(name.strip()), cell) for cell, name in enumerate(names)]
    ticks = sorted(pair for pair in found if pair[0])
    complete = len(ticks) == len(dict(ticks)) == len(shape.vocabulary.labels)
    return tuple(cell for _, cell in ticks) if complete else ()


def _by_position(rows: Sequence[Row], shape: Shape) -> Header | None:
    if not shape.order:
        return None
    wanted = shape.required + shape.optional
    cells = {role: (cell,) for cell, role in enumerate(shape.order) if role in wanted}
    open_ended = _several(shape) and shape.order[-1] == "answer"
    header = Header(0, len(shape.order), cells, open_ended=open_ended)
    for number, row in enumerate(rows):
        plain = header.holds_answer(row, shape) and row[0].strip() != "#"
        plain = plain and (header.width == 1 or _key(row[0]) not in shape.roles)
        comment = is_comment(row) and not plain and shape.vocabulary is not None
        title = sum(bool(cell.strip()) for cell in row) < 2 and not plain and not open_ended
        if not (comment or (not shape.positional and (title or is_blank(row)))):
            return replace(header, start=number) if plain or shape.headerless else None
    return header if shape.headerless else None
