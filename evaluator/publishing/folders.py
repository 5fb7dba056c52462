"""Folders of output that can be written again without leaving anything stale behind."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from hashlib import blake2s
from pathlib import Path

from schemas.errors import listing, refusal
from schemas.files import real, write_files

_LIST = ".sharedtask-files.json"
_RESERVED = re.compile(r"con|prn|aux|nul|com\d|lpt\d|index")


def file_names(teams: Iterable[str]) -> dict[str, str]:
    """A name for each team that is safe on every file system and in an address."""
    names: dict[str, str] = {}
    taken = set()
    for team in sorted(teams):
        plain = unicodedata.normalize("NFKD", team).encode("ascii", "ignore").decode()
        name = re.sub(r"[^a-z0-9]+", "-", plain.lower()).strip("-")[:60]
        if not name or name in taken or _RESERVED.fullmatch(name):
            name = f"{name or 'team'}-{blake2s(team.encode(), digest_size=4).hexdigest()}"
        names[team] = name
        taken.add(name)
    return names


def write_folder(
    folder: Path, contents: Mapping[str, bytes], kind: str, inputs: Iterable[Path]
) -> None:
    """Write the files, and remove those of the last time that are not among them.

    So a page that once named a team does not outlive a stricter disclosure. Files of the user's
    own, such as .git or CNAME, are left alone.
    """
    inputs = tuple(inputs)
    for source in inputs:
        if real(source).is_relative_to(real(folder)):
            cause = f"the folder holds {source.name}, which must not go out with the {kind}"
            raise refusal(folder, cause, "Name a folder of its own with --out.")
    earlier = _earlier(folder, kind)
    foreign = [name for name in contents if name not in earlier and (folder / name).exists()]
    if foreign:
        cause = f"the folder has other files by the same names: {listing(foreign)}"
        raise refusal(folder, cause, "Move them, or name another folder with --out.")
    listed = json.dumps({"kind": kind, "files": sorted(contents)}, indent=0).encode()
    files = {folder / name: content for name, content in (*contents.items(), (_LIST, listed))}
    write_files(files, inputs)
    for name in earlier - set(contents):
        if real(folder / name).is_relative_to(real(folder)):
            (folder / name).unlink(missing_ok=True)


def _earlier(folder: Path, kind: str) -> set[str]:
    """The files written the last time. Private reports and a public site never share a folder."""
    for above in (folder, *real(folder).parents):
        if not (above / _LIST).is_file():
            continue
        try:
            written = json.loads((above / _LIST).read_bytes())
            other, files = written["kind"], set(written["files"])
        except (ValueError, KeyError, TypeError):
            raise refusal(above / _LIST, "the file is damaged", "Remove its folder.") from None
        if other != kind:
            raise refusal(above, f"the folder holds the {other}", "Name another with --out.")
        if above is folder:
            return files
    if kind == "site" and any(
        json.loads(inner.read_bytes()).get("kind") != kind for inner in folder.glob(f"**/{_LIST}")
    ):
        raise refusal(folder, "the folder holds private reports", "Name another with --out.")
    return set()
