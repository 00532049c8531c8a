"""Find the function inside a library's wrapper that has no `__wrapped__` attribute."""

import itertools
from collections import deque
from typing import Any

from warmcache.values.bytecode import closure, users_layers
from warmcache.values.functions import is_function, layers, name_of, own_code

_MOST_SEARCHED = 200


def named_behind(wrapper: Any, given: list[Any]) -> Any:
    """Return the function with the wrapper's name, from its closure or from `given`."""
    if any(users_layers(wrapper)):
        return None
    pending: deque[Any] = deque(
        [*given, *(each for f in layers(wrapper) for each in closure(f).values())]
    )
    for _ in range(_MOST_SEARCHED):
        if not pending:
            break
        value = pending.popleft()
        if type(value) in (tuple, list):
            pending += itertools.islice(value, _MOST_SEARCHED)
        elif (
            is_function(value) and name_of(value) == name_of(wrapper) and _is_other(value, wrapper)
        ):
            return value
    return None


def _is_other(function: Any, wrapper: Any) -> bool:
    return own_code(function) not in (None, own_code(wrapper))
