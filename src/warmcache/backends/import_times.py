"""Measure the time of each import that is not inside another import.

Python holds a module's lock exactly while it imports the module, so we measure how long the lock is
held. That way, none of our functions is on the stack while the module runs. There, it would appear
in tracebacks and change the location of warnings.
"""

from __future__ import annotations

import _thread
import sys
import time

TYPE_CHECKING = False  # every child process imports this module, so it must not import `typing`
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    # Receives the module's name, the start time and the duration.
    Listener = Callable[[str, float, float], None]

_Lock: Any = sys.modules["_frozen_importlib"]._ModuleLockManager
_enter, _exit = _Lock.__enter__, _Lock.__exit__
_listeners: list[Listener] = []
_outermost: dict[int, tuple[Any, float]] = {}  # the key is the thread's id


def _timed_enter(lock: Any) -> Any:
    entered = _enter(lock)
    _outermost.setdefault(_thread.get_ident(), (lock, time.perf_counter()))
    return entered


def _timed_exit(lock: Any, *error: Any) -> Any:
    first, started = _outermost.get(thread := _thread.get_ident(), (None, 0.0))
    if first is not lock:
        return _exit(lock, *error)
    del _outermost[thread]
    seconds, result = time.perf_counter() - started, _exit(lock, *error)
    for listener in tuple(_listeners):
        listener(lock._name, started, seconds)
    return result


def listen(listener: Listener) -> Callable[[], None]:
    """Call `listener` after each outermost import. Return a function that stops this."""

    def cancel() -> None:
        _listeners.remove(listener)
        if not _listeners:
            _Lock.__enter__, _Lock.__exit__ = _enter, _exit

    _listeners.append(listener)
    _Lock.__exit__, _Lock.__enter__ = _timed_exit, _timed_enter
    return cancel
