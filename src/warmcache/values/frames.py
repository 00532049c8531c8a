"""Read the call stack, without changing the functions that are running.

Up to Python 3.12, `frame.f_locals` copies a function's variables into a dict that the frame keeps,
and that `locals()` returns too. So a plain read would keep deleted variables alive, and would
change a dict that the function got from `locals()`.
"""

import dis
import inspect
import itertools
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

_COPIES_VARIABLES = sys.version_info < (3, 13)
_NUMBER_KEY = "@warmcache_number"  # this cannot be the name of a variable
_numbers = itertools.count(1)


def stack() -> Iterator[FrameType]:
    """Return an iterator over the caller's frames, innermost first.

    It follows `f_back` in C, because our hooks walk the stack several times for each compile.
    """
    innermost = sys._getframe(1)
    frames = itertools.accumulate(itertools.repeat("f_back"), getattr, initial=innermost)
    return itertools.takewhile(bool, frames)


def _is_function(frame: FrameType) -> bool:
    return bool(frame.f_code.co_flags & inspect.CO_OPTIMIZED)


def _calls_locals(frame: FrameType) -> bool:
    """Return whether the frame's code calls `locals()`, or `vars()` without an argument."""
    return not {"locals", "vars"}.isdisjoint(frame.f_code.co_names) and any(
        step.argval == "locals" or (step.argval == "vars" and "CALL" in following.opname)
        for step, following in itertools.pairwise(dis.get_instructions(frame.f_code))
        if step.opname == "LOAD_GLOBAL"
    )


def can_read_variables(frame: FrameType) -> bool:
    return not (_COPIES_VARIABLES and _is_function(frame) and _calls_locals(frame))


def local_variables(frame: FrameType, may_be_paused: bool = True) -> dict[str, Any]:
    """Return the frame's local variables, or nothing if the function could notice the read.

    `may_be_paused` says whether a debugger may have stopped in this frame.
    """
    if not can_read_variables(frame):
        return {}
    copy = frame.f_locals
    code = frame.f_code
    found = dict(copy)
    # When a debugger continues, Python deletes each variable that is missing from the copy.
    is_in_use = sys.getrefcount(copy) > 3 or (may_be_paused and sys.gettrace())
    if _COPIES_VARIABLES and _is_function(frame) and not is_in_use:
        for name in code.co_varnames + code.co_cellvars + code.co_freevars:
            copy.pop(name, None)
    return found


def frame_number(frame: FrameType) -> int:
    """Return a number for this call of a function. Unlike `id`, the next call gets another one.

    The number is stored next to the frame's variables, so it is freed with the frame. If the
    function could see it there, the result is the frame's `id`.
    """
    if not _is_function(frame) or _calls_locals(frame):
        return id(frame)
    frame.f_locals.setdefault(_NUMBER_KEY, next(_numbers))
    return int(local_variables(frame)[_NUMBER_KEY])
