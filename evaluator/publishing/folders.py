"""Folders of output that can be written again without leaving anything stale behind."""

from __future__ import annotations

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from hashlib import blake2s
from pathlib import Path

from schemas.errors import listing, refusal
from schemas.files import real, write_files

_LIST = ".sharedtask-files.json"
_RESERVED = re.compile(r"con|prn|aux|nul|com\d|lpt\d|index")


def file_names(teams: Iterable[str]) -> dict[str, str]:
    """A name for each team that is safe on every file system and in an address.

    Teams that would share a name all get a suffix, so that no file passes from one to another.
    """
    plain = {team: unicodedata.normalize("NFKD", team).encode("ascii", "ignore") for team in teams}
    names = {
        team: re.sub(r"[^a-z0-9]+", "-", text.decode().lower()).strip("-")[:60]
        for team, text in sorted(plain.items())
    }
    uses = Counter(names.values())
    return {
        team: name
        if name and uses[name] == 1 and not _RESERVED.fullmatch(name)
        else f"{name or 'team'}_{_hash(team.encode())[:8]}"
        for team, name in names.items()
    }


def write_folder(
    folder: Path, contents: Mapping[str, bytes], kind: str, inputs: Iterable[Path]
) -> None:
    """Write the files, and remove those of the last time that are not among them.

    So a page that once named a team does not outlive a stricter disclosure. A file that the user
    made or changed is never replaced or removed.
    """
    inputs = tuple(inputs)
    earlier = check_folder(folder, contents, kind, inputs)
    hashes = {name: _hash(content) for name, content in contents.items()}
    listed = json.dumps({"kind": kind, "files": hashes}, indent=0).encode()
    files = {folder / name: content for name, content in (*contents.items(), (_LIST, listed))}
    write_files(files, inputs)
    for name in earlier.keys() - contents.keys():
        if real(folder / name).is_relative_to(real(folder)):
            (folder / name).unlink(missing_ok=True)


def check_folder(
    folder: Path, names: Iterable[str], kind: str, inputs: Iterable[Path], option: str = "--out"
) -> dict[str, str]:
    """Refuse a folder where these files cannot be written. Returns those of the last time."""
    if folder.exists() and not folder.is_dir():
        raise refusal(folder, "this is a file", f"Name a folder with {option}.")
    for source in inputs:
        if real(source).is_relative_to(real(folder)):
            cause = f"the folder holds {source.name}, which must not go out with the {kind}"
            raise refusal(folder, cause, f"Name a folder of its own with {option}.")
    check_apart(folder, kind)
    earlier = _read_list(folder / _LIST)[1] if (folder / _LIST).is_file() else {}
    theirs = [
        name
        for name in dict.fromkeys([*names, *earlier])
        if name != _LIST
        and (folder / name).is_file()
        and _hash((folder / name).read_bytes()) != earlier.get(name)
    ]
    if theirs:
        cause = (
            f"it holds files of your own, or with your changes, that would go: {listing(theirs)}"
        )
        raise refusal(folder, cause, f"Move them away, or name another folder with {option}.")
    return earlier


def check_apart(path: Path, kind: str) -> None:
    """Refuse to put anything else into the public site, or the site around private reports."""
    lists = [above / _LIST for above in (real(path), *real(path).parents)]
    lists += path.glob(f"**/{_LIST}") if kind == "site" else []
    for found in filter(Path.is_file, lists):
        other = _read_list(found)[0]
        if other != kind and "site" in (kind, other):
            what = "the site, which is public" if other == "site" else f"private {other}"
            raise refusal(found.parent, f"the folder holds {what}", "Choose another --out.")


def _read_list(path: Path) -> tuple[str, dict[str, str]]:
    try:
        written = json.loads(path.read_bytes())
        return written["kind"], dict(written["files"])
    except (ValueError, KeyError, TypeError):
        raise refusal(path, "the file is damaged", "Remove its folder.") from None


def _hash(content: bytes) -> str:
    return blake2s(content, digest_size=8).hexdigest()
