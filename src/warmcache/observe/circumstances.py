"""What went into this run of a program. A key that changes along with it is not unstable."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from warmcache.observe.places import is_library

_QUOTED = re.compile(rb"""["']([^"'\n]{1,200})["']""")
_WRITES = re.compile(rb"""["'][wax][bt+]?["']\s*[,)]|\.(?:write|save|dump|to_csv)\w*\(""")
_IGNORED_VARIABLES = {"PYTHONHASHSEED"}  # this one differs by itself, unless it is set


def circumstances(started: float) -> tuple[str, str]:
    """Digests of the user's source, and of the inputs: arguments, variables, files and packages.

    A file that has changed since the time `started`, or is named on a line that writes, is output.
    """
    cells = _cells()
    sources = [*_source_files(), *cells]
    arguments = [] if cells else sys.argv[1:]  # a kernel's own differ each time
    reading = (line for each in sources for line in each.splitlines() if not _WRITES.search(line))
    words = {os.fsdecode(word) for line in reading for word in _QUOTED.findall(line)}
    words |= {argument.rpartition("=")[2] for argument in arguments}
    variables = {
        name: os.environ[name] for name in words - _IGNORED_VARIABLES if name in os.environ
    }
    files = list(_files(sorted(words | {*variables.values()}), started))
    return _digest(sources), _digest([arguments, sorted(variables.items()), files, _versions()])


def _digest(parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _namespaces() -> Iterator[tuple[str, dict[str, object]]]:
    for name, module in sorted(sys.modules.copy().items()):
        with suppress(AttributeError):  # this way no lazy module wakes up
            yield name, object.__getattribute__(module, "__dict__")


def _source_files() -> Iterator[bytes]:
    for _, namespace in _namespaces():
        file = namespace.get("__file__")
        if isinstance(file, str) and file.endswith(".py") and not is_library(file):
            with suppress(OSError):
                yield Path(file).read_bytes()


def _cells() -> list[bytes]:
    history = getattr(sys.modules.get("__main__"), "_ih", ())  # IPython's inputs
    return sorted({cell.encode(errors="replace") for cell in history})


def _files(names: Iterable[str], started: float) -> Iterator[tuple[str, float]]:
    for name in names:
        for folder in ("", sys.path[0]):
            path = os.path.join(folder, name)
            if os.path.isfile(path) and (modified := os.path.getmtime(path)) < started:
                yield name, modified


def _versions() -> list[tuple[str, object]]:
    found = ((name, namespace.get("__version__")) for name, namespace in _namespaces())
    return [(name, version) for name, version in found if "." not in name and type(version) is str]
