"""Keep the tool's own errors away from the watched program, but not the program's own errors.

Every child process imports this module, so it imports only what Python has already loaded.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType

STRICT_VARIABLE = "WARMCACHE_STRICT"  # if set, an error in a hook is raised instead of hidden


class Guard:
    """Passes our own errors to `report`, so that the program never sees them.

    In strict mode, it raises them instead.
    """

    def __init__(self, report: Callable[[Exception], None]) -> None:
        self._report = report

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        return isinstance(error, Exception) and self.handles(error)

    def handles(self, error: Exception) -> bool:
        """Report the error and return True, unless the program must see it."""
        if os.environ.get(STRICT_VARIABLE):
            return False
        if is_from_signal_handler(error):
            return False
        self._report(error)
        return True


class ignoring:
    """Like `contextlib.suppress`, except for an error that a signal handler raised.

    Use this in a hook for `OSError`, because `TimeoutError` is a subclass of it.
    """

    def __init__(self, *kinds: type[Exception]) -> None:
        self._kinds = kinds

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        return isinstance(error, self._kinds) and not is_from_signal_handler(error)


def is_from_signal_handler(error: BaseException) -> bool:
    """Return whether one of the program's signal handlers raised the error.

    Python runs a handler in the middle of any code, including ours. A timeout often works that way.
    """
    signals = sys.modules["_signal"]
    handlers = (signals.getsignal(number) for number in signals.valid_signals())
    functions = (getattr(each, "func", each) for each in handlers if callable(each))
    codes = {getattr(each, "__code__", None) for each in functions}
    trace = error.__traceback__
    while trace:
        if trace.tb_frame.f_code in codes or _received_its_callers_frame(trace.tb_frame):
            return True
        trace = trace.tb_next
    return False


def _received_its_callers_frame(frame: FrameType) -> bool:
    """Recognize a handler by its last argument, even if it is no longer the installed handler."""
    if not frame.f_back or frame.f_globals.get("__name__", "").startswith("warmcache."):
        return False
    for value in frame.f_locals.values():
        if type(value) is tuple and value:  # the handler takes `*args`
            value = value[-1]
        if value is frame.f_back:
            return True
    return False
