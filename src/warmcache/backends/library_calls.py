"""Distinguish one call into a library from the next call.

One call of `model.init` compiles for many shapes, and that is not a mistake. It is a mistake if
every iteration of a loop does that.
"""

from collections.abc import Callable
from types import FrameType

from warmcache.values.frames import frame_number, stack


def current_library_call(is_inside: Callable[[FrameType], bool]) -> int | None:
    """Return a number that identifies the outermost running call into the library, or None."""
    for frame in reversed(list(stack())):
        if is_inside(frame):
            return frame_number(frame)
    return None
