"""Decide whether Numba would load an entry, in this Python on this machine."""

import functools
import hashlib
import importlib.util
import os
import re
import sys
from pathlib import Path
from typing import Any

from warmcache.backends.numba.inert_pickles import Index
from warmcache.backends.numba.listings import HASHED_FOLDER

_MACHINE = ("the platform", "the CPU", "the CPU's feature list")
_LARGEST_SOURCE = 64 * 10**6  # bytes


@functools.cache
def _here() -> tuple[str, tuple[str, ...]]:
    import numba

    from warmcache.backends.numba.internals import this_machine

    return numba.__version__, this_machine()


def fit(file: Path, index: Index, compiled_from: str) -> tuple[bool | None, str]:
    """Return True, False, or None if we cannot tell. Also return the reason for False or None."""
    python = re.findall(r"\.py3(\d+\w*)\.", file.name)[-1:]
    if python != [ours := f"{sys.version_info.minor}{getattr(sys, 'abiflags', '')}"]:
        return False, f"it is for Python 3.{''.join(python)}, and this is 3.{ours}"
    if not importlib.util.find_spec("numba"):
        return False, "Numba is not installed here"
    (version, machine), (_, saved_for) = _here(), index.entries[file.name]
    if index.version != version:
        return False, f"it is for Numba {index.version}, and this is {version}"
    if is_for_the_cpu := len(saved_for) == len(_MACHINE):
        for part, old, new in zip(_MACHINE, saved_for, machine, strict=True):
            if old != new:
                names = "" if part == _MACHINE[-1] else f": {old}, and here {new}"
                return False, f"{part} differs{names}"
    usable, why = _source_fits(file, index.stamp, Path(compiled_from))
    return (None, "it depends on the GPU") if usable and not is_for_the_cpu else (usable, why)


def _source_fits(file: Path, stamp: Any, compiled_from: Path) -> tuple[bool | None, str]:
    module = file.name.removeprefix("guf-").partition(".")[0]
    hashed = HASHED_FOLDER.fullmatch(file.parent.name)
    if file.parent.name == "__pycache__":
        source = file.parent.parent / (compiled_from.name or f"{module}.py")
    elif hashed and hashed[2] == hashlib.sha1(os.fsencode(compiled_from.parent)).hexdigest():
        source = compiled_from
    else:
        return None, "its source file could not be identified"
    if not source.is_file() or source.stat().st_size > _LARGEST_SOURCE:
        return False, f"Numba uses it only for a source file at {source}, which does not exist"
    if isinstance(stamp, tuple) and stamp[1:] == (source.stat().st_size,):
        is_same = stamp[0] == source.stat().st_mtime
        return is_same, "" if is_same else f"{source} has another modification time"
    is_same = stamp == hashlib.sha256(source.read_bytes()).digest()
    return is_same, "" if is_same else f"{source} has changed"
