"""Tell the user's code from library code, and find the user's line."""

import functools
import linecache
import re
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

CELL = "<cell>"
CELL_FILE = re.compile(r"ipykernel_\d+[/\\]\d+\.py$|^<ipython-input-")
_PACKAGE = Path(__file__).parent.parent
_STDLIB = Path(sysconfig.get_path("stdlib"))


@functools.cache
def is_ours(filename: str) -> bool:
    return Path(filename).is_relative_to(_PACKAGE)


@functools.cache
def is_library(filename: str) -> bool:
    path = Path(filename)
    installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    standard = path.is_relative_to(_STDLIB) or filename.startswith("<frozen ")
    return installed or standard or is_ours(filename)


def stack() -> Iterator[FrameType]:
    """The caller's frames, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def users_line() -> tuple[str, str]:
    """The innermost line of the user's own code that is running: `file:line`, and its text."""
    for frame in stack():
        filename = frame.f_code.co_filename
        if not is_library(filename):
            shown = CELL if CELL_FILE.search(filename) else filename
            return f"{shown}:{frame.f_lineno}", linecache.getline(filename, frame.f_lineno).strip()
    return "<library>", ""
