"""Distinguish one call into a library from the next call.

One call of `model.init` compiles for many shapes, and that is not a mistake. It is a mistake if
every iteration of a loop does that.
"""

import itertools
from collections.abc import Callable
from types import FrameType
from typing import Any

from warmcache.values.places import stack

_serials = itertools.count(1)


class _Mark:
    """A number that is stored as a frame's trace function, so that it is freed with the frame."""

    def __init__(self) -> None:
        self.serial = next(_serials)

    def __call__(self, *_: Any) -> None:
        return None


def current_visit(is_inside: Callable[[FrameType], bool]) -> int | None:
    """Return a number that identifies the outermost running call into the library, or None."""
    if not (frames := [frame for frame in stack() if is_inside(frame)]):
        return None
    outermost = frames[-1]
    if outermost.f_trace is None:
        outermost.f_trace = _Mark()
    # A debugger may own `f_trace`.
    return getattr(outermost.f_trace, "serial", None) or next(_serials)
