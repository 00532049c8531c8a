"""Identify the inputs of this run.

If a cache key changes together with them, it is not unstable.
"""

import functools
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from warmcache.backends.guard import ignoring
from warmcache.session.children.environment import STARTED
from warmcache.values.functions import hashed
from warmcache.values.places import cells, is_library, namespaces, source_file

_QUOTED = re.compile(rb"""["']([^"'\n]{1,200})["']""")
_WRITES = re.compile(rb"""["'][wax][bt+]?["']\s*[,)]|\.(?:write|save|dump|to_csv)\w*\(""")
_MOST_FOLDERS = 12
# An argument may name a file without its suffix.
_SUFFIXES = ("", ".json", ".toml", ".yaml", ".yml")
_IGNORED_VARIABLES = {"PYTHONHASHSEED"}  # the seed varies between runs even if this is not set


def source_and_input_digests() -> tuple[str, str]:
    """Return a digest of the user's source, and a digest of the inputs.

    The inputs are the arguments, variables, files and packages. A file counts as output instead if
    it has changed since the program started, or if its name is on a line that writes.
    """
    ran = sorted({cell.encode(errors="replace") for cell in cells()})
    sources = [*_source_files(), *ran]
    # A notebook kernel's arguments differ in every run.
    if ran:
        arguments = []
    else:
        arguments = sys.argv[1:]
    quoting = (line for each in sources for line in filter(_QUOTED.search, each.splitlines()))
    reading = (line for line in quoting if not _WRITES.search(line))
    words = {os.fsdecode(word) for line in reading for word in _QUOTED.findall(line)}
    words |= {each.rpartition("=")[2] + suffix for each in arguments for suffix in _SUFFIXES}
    variables = {
        name: os.environ[name] for name in words - _IGNORED_VARIABLES if name in os.environ
    }
    files = list(_files(sorted(words | {*variables.values()}), STARTED))
    return hashed(sources), hashed([arguments, sorted(variables.items()), files, _versions()])


def _source_files() -> Iterator[bytes]:
    for _, namespace in namespaces():
        file = source_file(namespace)
        if file and not is_library(file):
            with ignoring(OSError):
                yield Path(file).read_bytes()


def _files(names: list[str], started: float) -> Iterator[tuple[str, float]]:
    @functools.cache
    def existing_in(folder: str) -> list[tuple[str, str]]:
        paths = ((name, os.path.join(folder, name)) for name in names if "\0" not in name)
        return [(name, path) for name, path in paths if os.access(path, os.F_OK)]

    folders = list(dict.fromkeys(["", sys.path[0]]))
    for _ in range(2):  # two levels of folders, as in Path("conf") / "a.json"
        inner = (path for each in folders for name, path in existing_in(each) if name[:1].isalnum())
        folders = list(dict.fromkeys([*folders, *filter(os.path.isdir, inner)]))[:_MOST_FOLDERS]
    for folder in folders:
        for _, path in existing_in(folder):
            if not os.path.isfile(path):
                continue
            modified = os.path.getmtime(path)
            if modified < started:
                yield path, modified


def _versions() -> list[tuple[str, object]]:
    found = ((name, namespace.get("__version__")) for name, namespace in namespaces())
    return [(name, version) for name, version in found if "." not in name and type(version) is str]
