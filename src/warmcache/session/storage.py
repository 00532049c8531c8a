"""The folder for progress and earlier runs, and a function that writes a file safely."""

import os
from pathlib import Path

from platformdirs import user_state_path

PRIVATE = 0o700  # other users of the machine cannot read such a folder
UNFINISHED = ".unfinished"  # the suffix of a hidden file that is still being written


def home() -> Path:
    chosen = os.environ.get("WARMCACHE_HOME") or user_state_path("warmcache", appauthor=False)
    return Path(chosen).expanduser()


def make_home() -> Path:
    home().mkdir(PRIVATE, parents=True, exist_ok=True)
    return home()


def write_whole(path: Path, content: bytes, *, private: bool = False) -> None:
    """Write a file, so that it has the old content or the new one even if the process is killed.

    With `private`, only its owner can read it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name[:50]}{UNFINISHED}")
    if private:
        unfinished.unlink(missing_ok=True)  # an interrupted write may have left a readable one
        unfinished.touch(0o600)
    unfinished.write_bytes(content)
    unfinished.replace(path)
