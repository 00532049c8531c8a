"""Tell a child process that it is watched, with a variable and a start-up hook on its path.

Every child imports this module before its program. So it imports only modules that Python has
already loaded by then.
"""

from __future__ import annotations

import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping

VARIABLE = "WARMCACHE_CAPTURE"  # the folders to write to. If it is empty, do not follow the child
STARTUP = os.path.join(os.path.dirname(__file__), "startup")
STARTED = time.time()
LAUNCHERS = ("subprocess", "multiprocessing.spawn")  # see launches.py
RECORDS, UNFOLLOWED = ".jsonl", ".unfollowed"  # each file's name begins with a process id


def _listed(environment: Mapping[str, str], name: str) -> list[str]:
    return environment[name].split(os.pathsep) if environment.get(name) else []


def folders(environment: Mapping[str, str] = os.environ) -> list[str]:
    return _listed(environment, VARIABLE)


def variables(environment: Mapping[str, str], more: Iterable[str]) -> dict[str, str]:
    """Return the variables to add to `environment`, so that its processes also write to `more`."""
    path = [STARTUP, *(each for each in _listed(environment, "PYTHONPATH") if each != STARTUP)]
    all_folders = dict.fromkeys([*folders(environment), *more])
    return {VARIABLE: os.pathsep.join(all_folders), "PYTHONPATH": os.pathsep.join(path)}


def is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0


def new_file(in_folders: list[str]) -> str:
    """Create the file for this process's records, and return its name.

    A worker that drops its root privileges can still write to the file, because it knows the name.
    """
    name = f"{os.getpid()}-{os.urandom(12).hex()}{RECORDS}"
    append(in_folders, name)
    for folder in in_folders if is_root() else ():
        _attempt(os.chmod, os.path.join(folder, name), 0o622)
    return name


def _attempt(action: Callable[..., None], *arguments: object) -> None:
    try:
        action(*arguments)
    except OSError:
        return


def append(in_folders: Iterable[str], name: str, content: bytes = b"") -> None:
    """Append to the file in each folder.

    We keep no file open, because a program may close or count its open files.
    """
    for folder in in_folders:
        path = os.path.join(folder, name)
        try:
            with open(path, "ab") as file:
                file.write(content)
        except OSError:  # that watch has ended, or the disk is full. Renaming needs no space
            _attempt(os.replace, path, os.path.splitext(path)[0] + UNFOLLOWED)


def note_unfollowed(in_folders: Iterable[str], process: int, reason: str) -> None:
    append(in_folders, f"{process}{UNFOLLOWED}", f"{reason}\n".encode())
