"""Run cached code and fresh code on copies of a call's arguments, and compare what they give."""

import copy
import io
import sys
import threading
from collections.abc import Mapping, MutableSequence
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from warmcache.backends.guard import ignoring
from warmcache.backends.numba import internals
from warmcache.backends.results import judge, unconfirmed
from warmcache.model.checks import Outcome


def compare_results(cached: Any, fresh: Any, arguments: Mapping[str, Any]) -> tuple[Outcome, str]:
    if not (internals.can_run_again(cached) and internals.can_run_again(fresh)):
        return unconfirmed("it uses a memory address or Python objects, so it cannot run twice")
    if not ((old := _run(cached, arguments)) and (new := _run(fresh, arguments))):
        return unconfirmed("its arguments cannot be copied, so it cannot run twice")
    outcome, detail = judge(old, new)
    if outcome == "stale" and judge(old, _run(cached, arguments))[0] == "stale":
        return unconfirmed("the cached code gave different results for the same arguments")
    return outcome, detail


class _OutputOfOneThread(io.StringIO):
    """Collects what one thread prints, and passes the output of all other threads on."""

    def __init__(self, thread: threading.Thread) -> None:
        super().__init__()
        self._thread, self._usual = thread, sys.stdout

    def write(self, text: str) -> int:
        is_collected = threading.current_thread() is self._thread
        return super().write(text) if is_collected else self._usual.write(text)


def _run(result: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the result, the output and the arguments after the call.

    Return nothing if the arguments cannot be copied.

    Each thread has its own random state in Numba. So a new thread gives every run the same random
    numbers, and leaves those of the program as they are.
    """
    copies, found = None, {}
    with ignoring(Exception):
        copies = [_copied(each) for each in arguments.values()]
    if copies is None:
        return {}

    def run() -> None:
        internals.seed_this_thread()
        try:
            found["the result"] = result.entry_point(*copies)
        except Exception as error:
            found["the result"] = type(error)

    thread = threading.Thread(target=run, daemon=True)
    with redirect_stdout(_OutputOfOneThread(thread)) as output:
        thread.start()
        thread.join()
    changeable = (
        (f"the argument `{name}` after the call", value)
        for name, value in zip(arguments, copies, strict=True)
        if not (callable(value) or isinstance(value, np.random.Generator | internals.OMITTED.value))
    )
    return found | {"what it prints": output.getvalue()} | dict(changeable)


def _copied(value: Any) -> Any:
    if hasattr(value, "_numba_type_") and issubclass(type(value), MutableSequence | Mapping):
        result = value.copy()  # a typed list or dict
        for key in value.keys() if isinstance(value, Mapping) else range(len(value)):
            result[key] = _copied(value[key])
        return result
    return copy.deepcopy(value)
