"""Taking the one table out of a zip or a gzip."""

from __future__ import annotations

import re
from io import BytesIO
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from schemas.errors import InputError, listing, quoted, refusal
from schemas.files import NamedBytes, drain, too_large
from schemas.reading.spans import check_span, xml_span

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

RECORD_SUFFIX = ".record.json"
_PAPERWORK = {"readme", "license", "licence", "metadata", "description", "thumbs", "desktop"}
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", *JSON_SUFFIXES, *WORKBOOK_SUFFIXES, ".gz", ".zip")
EXTENSIONS = re.compile(f"({'|'.join(map(re.escape, TABLE_SUFFIXES))})+$", re.IGNORECASE)
_NOT_TABLES = {".parquet", ".npy", ".npz", ".pkl", ".pdf", ".docx", ".tar", ".tgz", ".rar", ".7z"}
_MOST_LAYERS = 3


def is_clutter(path: str) -> bool:
    """Whether a file only travels with runs: a system's hidden file, a README, a run's record."""
    pure = PurePosixPath(path.replace("\\", "/"))
    hidden = any(part.startswith((".", "~$")) or part == "__MACOSX" for part in pure.parts)
    return hidden or is_paperwork(pure.name) or pure.name.endswith(RECORD_SUFFIX)


def is_paperwork(path: str) -> bool:
    return PurePosixPath(path).stem.casefold() in _PAPERWORK and _suffix(path) not in (
        ".csv",
        ".tsv",
    )


def unpack(file: NamedBytes) -> tuple[str, str, bytes]:
    """The name for messages, the extension and the content of the table in a file."""
    name, inner, data = file.name, file.name, file.content
    for _ in range(_MOST_LAYERS + 1):
        suffix = _suffix(inner)
        if suffix in _NOT_TABLES:
            raise refusal(name, f"{suffix} files are not read", "Use CSV, TSV, JSONL or xlsx.")
        if suffix == ".gz" or data.startswith(b"\x1f\x8b"):
            inner = inner[: -3 if suffix == ".gz" else None]
            data = _gunzip(name, data, file.limit)
        elif suffix == ".zip" or data.startswith(b"PK\x03\x04"):
            member, data = _unzip(name, data, file.limit)
            if member is None:
                return name, ".xlsx", data
            inner, name = member, f"{name}/{member if member.isprintable() else quoted(member)}"
        else:
            return name, suffix, data
    raise refusal(name, f"archives are nested over {_MOST_LAYERS} deep", "Pack the file only once.")


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _damaged(name: str, error: object) -> InputError:
    return refusal(name, f"the archive cannot be unpacked ({error})", "Pack or download it again.")


def _gunzip(name: str, data: bytes, limit: int) -> bytes:
    import gzip
    import zlib

    try:
        return drain(name, gzip.open(BytesIO(data)), limit)  # type: ignore[arg-type]
    except (OSError, EOFError, zlib.error) as error:
        raise _damaged(name, error) from None


def _unzip(name: str, data: bytes, limit: int) -> tuple[str | None, bytes]:
    """The table's name and content, or no name where the zip is itself a workbook."""
    from zipfile import ZipFile

    try:
        with ZipFile(BytesIO(data)) as archive:
            if {"xl/workbook.xml", "content.xml"} & set(archive.namelist()):
                if sum(entry.file_size for entry in archive.infolist()) > limit:
                    raise too_large(name, limit)
                # zipfile holds each part to its stated size, and the workbook's reader does not.
                for part in archive.infolist():
                    check_span(name, *xml_span(drain(name, archive.open(part), limit)), limit)
                return None, data
            entry = _table_entry(name, archive, limit)
            return entry.filename, drain(name, archive.open(entry), limit)
    except InputError:
        raise
    except Exception as error:  # zipfile passes on the errors of each of its decompressors.
        raise _damaged(name, error) from None


def only_table(name: str, files: list[str]) -> str:
    """Which of the files in the zip of this name is the table."""
    files = [file for file in files if not is_clutter(file)]
    tables = [file for file in files if _suffix(file) in TABLE_SUFFIXES] or files
    if not tables:
        raise refusal(name, "the zip holds no table", "Put one CSV, TSV, JSONL or xlsx file in it.")
    if len(tables) > 1:
        names = listing(list(map(quoted, tables)))
        raise refusal(name, f"the zip holds several tables: {names}", "Keep only one of them.")
    return tables[0]


def _table_entry(name: str, archive: ZipFile, limit: int) -> ZipInfo:
    files = [entry.filename for entry in archive.infolist() if not entry.is_dir()]
    entry = archive.getinfo(only_table(name, files))
    if entry.file_size > limit:
        raise too_large(name, limit)
    if entry.flag_bits & 1:
        raise refusal(name, "the zip has a password", "Pack the file without one.")
    return entry
