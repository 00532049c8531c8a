"""Distinguish the user's code from library code, and find the user's current line."""

import builtins
import functools
import linecache
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

from warmcache.model.wording import CELL, INSTALLED
from warmcache.values.frames import stack

NOWHERE = "<library>"  # the place when none of the user's code is running
FRAMEWORKS = ("jax", "jaxlib", "numba")
CELL_FILE = re.compile(r"ipykernel_\d+[/\\]\d+\.py$|^<ipython-input-")
_GENERATED = ("<string>", "<dynamic-code>")  # cloudpickle uses the second name
# These are strings, because pathlib would be too slow for every module of a large program.
OUR_FOLDER = f"{Path(__file__).parent.parent}{os.sep}"
_STANDARD = (f"{Path(os.__file__).parent}{os.sep}", "<frozen ")
# `warmcache run` puts the program's paths into this variable. They count as the user's own code
# even if they are installed.
OWN_VARIABLE = "WARMCACHE_OWN"
_own = {path for path in os.environ.get(OWN_VARIABLE, "").split(os.pathsep) if path}


def claim(paths: Iterable[str]) -> None:
    """Count these files or folders as the user's own, in this process."""
    _own.update(paths)
    is_library.cache_clear()


def is_ours(filename: str) -> bool:
    return filename.startswith(OUR_FOLDER)


@functools.cache
def is_library(filename: str) -> bool:
    if is_ours(filename):
        return True
    return not _is_claimed(filename) and (is_installed(filename) or filename.startswith(_STANDARD))


def _is_claimed(filename: str) -> bool:
    # A project can claim thousands of files, but a file has only a few folders above it.
    path = filename
    while path and path not in _own:
        path = path.rpartition(os.sep)[0]
    return bool(path)


@functools.cache
def is_installed(filename: str) -> bool:
    """Return whether a file is in an installed package other than this tool."""
    if is_ours(filename):
        return False
    if INSTALLED.search(filename) or _is_in_a_framework(filename):
        return True
    # `pip install --target`, Nix and Bazel install into other folders, which are on `sys.path`.
    for entry in sys.path:
        folder = os.path.join(str(entry), "")
        if filename.startswith(folder):
            top_name = filename.removeprefix(folder).partition(os.sep)[0]
            if top_name in _installed_in(folder):
                return True
    return False


def _is_in_a_framework(filename: str) -> bool:
    """Return whether a file belongs to a framework, which may run from a source checkout."""
    for name in (*FRAMEWORKS, "llvmlite", "numpy"):
        with suppress(AttributeError, KeyError):  # this does not import a lazy module
            folders = object.__getattribute__(sys.modules[name], "__path__")
            if any(filename.startswith(os.path.join(folder, "")) for folder in folders):
                return True
    return False


@functools.cache
def _installed_in(folder: str) -> frozenset[str]:
    """Return the files and folders that an installer has put directly into this folder.

    We read the records ourselves, because the program may not have imported `importlib.metadata`.
    """
    names: set[str] = set()
    for record in Path(folder).glob("*.dist-info/RECORD"):
        if os.access(record, os.R_OK):
            paths = (line.partition(",")[0] for line in record.read_text("utf-8").splitlines())
            names.update(path.partition("/")[0] for path in paths)
    return frozenset(names)


def users_call() -> tuple[FrameType | None, FrameType | None]:
    """Return the innermost frame of the user's code, and the library frame that it called."""
    called = None
    for frame in stack():
        filename = frame.f_code.co_filename
        is_generated = filename in _GENERATED and frame.f_globals.get("__name__") != "__main__"
        if not (is_library(filename) or is_generated):
            return frame, called
        if is_installed(filename):
            called = frame
    return None, called


def is_frameworks(value: object) -> bool:
    """Return whether the value's class belongs to NumPy or to a framework, as a tracer's does."""
    # For some classes from Cython, `__module__` is not a string.
    return str(type(value).__module__).partition(".")[0] in (*FRAMEWORKS, "numpy")


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def calling_library() -> str:
    """Return the library that called the framework, or "" if the user's code called it."""
    for frame in stack():
        if not is_library(frame.f_code.co_filename):
            break
        if is_installed(frame.f_code.co_filename) and package_of(frame) not in FRAMEWORKS:
            return package_of(frame)
    return ""


def users_place() -> str:
    frame, _ = users_call()
    if frame:
        return place_of(frame.f_code.co_filename, frame.f_lineno)
    return NOWHERE


def place_of(filename: str, line: int) -> str:
    if not CELL_FILE.search(filename):
        return f"{filename}:{line}"
    return f"{CELL}{_cell_label(filename)}:{line}"


def _cell_label(filename: str) -> str:
    """Return the cell's number in brackets, or "" if it is unknown."""
    shell = getattr(builtins, "get_ipython", lambda: None)()
    if shell and hasattr(shell.compile, "format_code_name"):
        label = shell.compile.format_code_name(filename)  # such as ("Cell", "In[7]")
        if not label:
            return ""
        return str(label[1]).removeprefix("In")
    # IPython 7 does not store the number, so we look for the cell's text in its history.
    source = "".join(linecache.getlines(filename)).strip()
    numbers = [number for number, cell in enumerate(cells()) if cell.strip() == source]
    if not numbers:
        return ""
    return f"[{numbers[-1]}]"


def namespaces() -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the name and the namespace of every imported module."""
    modules = sys.modules.copy()
    for name in sorted(modules):
        try:  # this does not trigger the import of a lazy module
            namespace = object.__getattribute__(modules[name], "__dict__")
        except AttributeError:
            continue
        yield name, namespace


def source_file(namespace: dict[str, Any]) -> str:
    """Return a module's source file, or "".

    In exit handlers, a script has no `__file__` any more.
    """
    file = namespace.get("__file__")
    if file is None and namespace.get("__name__") == "__main__":
        file = getattr(namespace.get("__loader__"), "path", None)
    if isinstance(file, str) and file.endswith(".py"):
        return file
    return ""


def cells() -> list[str]:
    """Return the source of every cell that has run, if this process is a notebook kernel."""
    return list(getattr(sys.modules.get("__main__"), "_ih", ()))
