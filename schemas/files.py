"""Reading files within the limits, and writing them whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import IO

from schemas import limits
from schemas.errors import InputError, refusal

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK_BYTES = 1 << 20
_LINE_BYTES = 4 * limits.CELL_CHARACTERS
_ELSEWHERE = "Choose another --out."


@dataclass(frozen=True)
class NamedBytes:
    """A file that is not on disk. As an archive, it may unpack to ``limit`` bytes."""

    name: str
    content: bytes = field(repr=False)
    limit: int = limits.UNPACKED_BYTES

    def __str__(self) -> str:
        return self.name


def too_large(source: object, limit: int) -> InputError:
    return refusal(
        source,
        f"the content is over the limit of {limit / 1_000_000:,g} MB",
        "Check that this is the right file.",
    )


def endless_line(source: object) -> InputError:
    cause = f"a line is over the limit of {limits.CELL_CHARACTERS:,} characters"
    return refusal(source, cause, "Put each item on a line of its own.")


def read_bytes(path: Path, limit: int = limits.FILE_BYTES, *, in_lines: bool = False) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise too_large(path, limit)
        with path.open("rb") as file:
            return drain(path, file, limit, in_lines=in_lines)
    except FileNotFoundError:
        raise refusal(path, "there is no such file", "Check its name and folder.") from None
    except OSError as error:
        raise refusal(path, f"the file cannot be read ({error.strerror})") from None


def drain(source: object, stream: IO[bytes], limit: int, *, in_lines: bool = False) -> bytes:
    """All of a stream, which may have no end. ``in_lines`` refuses a line that is far too long."""
    content, line = BytesIO(), 0
    while block := stream.read(_BLOCK_BYTES):
        content.write(block)
        if content.tell() > limit:
            raise too_large(source, limit)
        line = 0 if b"\n" in block or b"\r" in block else line + len(block)
        if in_lines and line > _LINE_BYTES:
            raise endless_line(source)
    return content.getvalue()


def as_utf8(data: bytes, source: str) -> bytes:
    """A file's text, from UTF-8, UTF-16 or Windows-1252: what Excel and Windows save."""
    from charset_normalizer import from_bytes

    # Ids and tweets look like noise to the library, so the first encoding that fits is taken.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None:
        raise refusal(source, "this is not a text file in a known encoding", "Save it as UTF-8.")
    return data if match.encoding == "utf_8" and not match.bom else str(match).encode()


def real(path: Path) -> Path:
    """The path without links. Unlike Path.resolve, this does not raise on a loop of them."""
    return Path(os.path.realpath(path))


def same_content(one: Path, other: Path) -> bool:
    from filecmp import cmp

    return real(one) == real(other) or (
        one.is_file() and other.is_file() and cmp(one, other, False)
    )


def check_outputs(paths: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse to write to a folder, a device, one of ``inputs`` or a place inside one."""
    protected = {real(source): source for source in inputs}
    identities = set(map(_identity, protected)) - {None}
    for path in paths:
        if real(path) in protected or _identity(path) in identities:
            raise refusal(path, "the output would overwrite an input", _ELSEWHERE)
        for folder in protected.keys() & real(path).parents:
            raise refusal(
                path, f"the output would be among the inputs in {protected[folder]}", _ELSEWHERE
            )
        if os.path.lexists(real(path)) and not path.is_file():
            raise refusal(path, "the output is not a plain file", "Name a file with --out.")


def _identity(path: Path) -> tuple[int, int] | None:
    """What two names of one file share, as on a file system that ignores letter case."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else None


def write_files(contents: Mapping[Path, bytes], inputs: Iterable[Path] = ()) -> None:
    """Write files so that each appears whole, and none is replaced until all are on disk."""
    check_outputs(contents, inputs)
    drafts: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            target = real(path)
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(f".{os.urandom(8).hex()}.part")
            with draft.open("xb") as file:
                drafts[path] = draft
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(real(path))
    except OSError as error:
        raise refusal(path, f"the file cannot be written ({error.strerror})") from None
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
