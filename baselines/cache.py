"""The user's cache folder, and the checkpoints that one command keeps there."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from platformdirs import user_cache_path

from baselines.processes import is_leader


def cache_folder(name: str) -> Path:
    """What is kept here comes from the user's texts, so only the user may read it."""
    folder = Path(os.environ.get("SHAREDTASK_CACHE") or user_cache_path("sharedtask")) / name
    folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


def cache_key(*identity: object) -> str:
    return sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()


def model_identity(name: str) -> object:
    """A hub model's name, or what changes when the model in a folder does."""
    if not Path(name).is_dir():
        return name
    files = {path.name: path.stat() for path in Path(name).iterdir() if path.is_file()}
    return {file: (status.st_size, status.st_mtime_ns) for file, status in files.items()}


class Checkpoints:
    """A checkpoint is named for all that its training depends on, so no other can pick it up."""

    def __init__(self) -> None:
        self.paths: set[Path] = set()

    def path(self, *identity: object) -> Path:
        path = cache_folder("checkpoints") / f"{cache_key(*identity)[:32]}.pt"
        self.paths.add(path)
        return path


@contextmanager
def kept_until_done() -> Iterator[Checkpoints]:
    """Checkpoints that outlast a failure, so that the same command goes on where it stopped."""
    checkpoints = Checkpoints()
    yield checkpoints
    for path in checkpoints.paths if is_leader() else ():
        path.unlink(missing_ok=True)
