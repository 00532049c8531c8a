"""Run cached code and fresh code on copies of a call's arguments, and compare what they give."""

import copy
import numbers
import threading
from collections.abc import Iterator, Mapping, MutableSequence, Sequence
from typing import Any

import numpy as np

from warmcache.backends.guard import ignoring
from warmcache.backends.numba import internals
from warmcache.model.checks import Outcome
from warmcache.values.descriptions import describe

_ROUNDING = 1000  # a difference of up to this many times a float's precision does not count
_DIFFERS = (
    "its cached code differs from a fresh compile, but the results cannot be compared, because"
)


def compare_results(cached: Any, fresh: Any, arguments: Mapping[str, Any]) -> tuple[Outcome, str]:
    if not (internals.can_run_again(cached) and internals.can_run_again(fresh)):
        return "unconfirmed", f"{_DIFFERS} it uses a memory address or Python objects"
    if not ((old := _run(cached, arguments)) and (new := _run(fresh, arguments))):
        return "unconfirmed", f"{_DIFFERS} its arguments cannot be copied"
    matches = {name: [*_matches(old[name], new[name])] for name in old}
    if not (different := [name for name, found in matches.items() if False in found]):
        is_complete = not any(None in found for found in matches.values())
        return ("same-result", "") if is_complete else ("unconfirmed", f"{_DIFFERS} of their type")
    name, again = different[0], _run(cached, arguments)
    if not again or False in _matches(old[name], again[name]):
        return "unconfirmed", f"{_DIFFERS} they vary from call to call"
    was, now = _text(old[name]), _text(new[name])
    if was == now:
        return "stale", f"{name} has other values with a fresh compile"
    return "stale", f"{name} is `{was}` with the cached code, but `{now}` with a fresh compile"


def _run(result: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the result and the arguments after the call, or nothing if they cannot be copied.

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

    (thread := threading.Thread(target=run, daemon=True)).start()
    thread.join()
    changeable = (
        (f"the argument `{name}` after the call", value)
        for name, value in zip(arguments, copies, strict=True)
        if not (callable(value) or isinstance(value, np.random.Generator | internals.OMITTED.value))
    )
    return found | dict(changeable)


def _copied(value: Any) -> Any:
    if hasattr(value, "_numba_type_") and issubclass(type(value), MutableSequence | Mapping):
        result = value.copy()  # a typed list or dict
        for key in value.keys() if isinstance(value, Mapping) else range(len(value)):
            result[key] = _copied(value[key])
        return result
    return copy.deepcopy(value)


def _matches(old: Any, new: Any) -> Iterator[bool | None]:
    """Yield whether each part of the values is equal, or None for one that cannot be compared."""
    if isinstance(old, np.ndarray | np.generic | numbers.Number):
        yield _are_close(np.asarray(old), np.asarray(new))
    elif old is None or isinstance(old, str | bytes | type | set):
        yield type(old) is type(new) and old == new
    elif isinstance(old, Mapping) and isinstance(new, Mapping):
        yield from _matches([*old.items()], [*new.items()])
    elif isinstance(old, Sequence) and isinstance(new, Sequence):
        yield len(old) == len(new)
        for pair in zip(old, new, strict=False):
            yield from _matches(*pair)
    else:
        yield False if isinstance(new, type) else None  # a type is that of an exception


def _are_close(old: Any, new: Any) -> bool:
    if old.shape != new.shape or not {old.dtype.kind, new.dtype.kind} <= {*"fc"}:
        return bool(old.shape == new.shape and old.tolist() == new.tolist())
    tolerance = _ROUNDING * np.finfo(old.dtype).eps
    largest = np.abs(old[np.isfinite(old)]).max(initial=0)
    return bool(np.allclose(old, new, tolerance, tolerance * largest, equal_nan=True))


def _text(value: Any) -> str:
    return f"an error, {value.__name__}" if isinstance(value, type) else describe(value)
