"""Find the objects that a block or a cell can reach through the names in its code.

We cannot observe a warm call, so this is how we find the compiled functions that a block may use.
"""

import dis
import gc
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from warmcache.values.bytecode import reads
from warmcache.values.frames import local_variables
from warmcache.values.functions import Step, class_attribute, instructions, layers
from warmcache.values.places import is_library

_MOST_OBJECTS, _MOST_ITEMS = 2000, 100
_USES_A_NAME = {*dis.hasname, *dis.haslocal, *dis.hasfree}
_DEAD_ENDS = (type, CodeType, FrameType, str, bytes, int, float)


def named_in_block(frame: FrameType, first: int) -> Iterator[object]:
    """Yield the objects that the code of `frame` names, from the offset `first` to this point."""
    steps = instructions(frame.f_code)
    words = {*_names([step for step in steps if first < step.offset < frame.f_lasti] or steps)}
    variables = local_variables(frame, may_be_paused=False)
    spaces = (frame.f_globals, variables)
    named = {word: space[word] for space in spaces for word in words if word in space}
    return within_reach(words, named)


def _names(steps: Iterable[Step]) -> Iterator[str]:
    for step in steps:
        if isinstance(step.argval, CodeType):
            yield from _names(instructions(step.argval))
        elif step.opcode in _USES_A_NAME:  # from Python 3.13, one instruction can load two names
            if isinstance(step.argval, str):
                yield step.argval
            else:
                yield from step.argval


def within_reach(words: set[str], namespace: Mapping[str, Any]) -> Iterator[object]:
    """Yield a limited number of reachable objects, the nearest first."""
    pending = deque(namespace[word] for word in sorted(words) if word in namespace)
    seen: dict[int, object] = {}
    read: set[int] = set()  # the functions whose code has been read
    while pending and len(seen) < _MOST_OBJECTS:
        value = pending.popleft()
        if id(value) not in seen and not issubclass(type(value), _DEAD_ENDS):
            seen[id(value)] = value
            yield value
            pending += _inside(value, words, read)


def _inside(value: Any, words: set[str], read: set[int]) -> list[object]:
    kind = type(value)
    if issubclass(kind, ModuleType):
        names = object.__getattribute__(value, "__dict__")
        is_users = not is_library(str(names.get("__file__", "<frozen ")))
        if not is_users:
            return []
        return [names[word] for word in words & names.keys()]
    if kind is FunctionType:
        return [found for *_, found in reads(value, seen=read)]
    if kind is MethodType:
        read -= {*map(id, layers(value))}  # the same code reads other values from another `self`
        return [value.__self__, *(found for *_, found in reads(value, seen=read))]
    if kind in (list, tuple, set, frozenset, dict):
        if kind is dict:
            items = value.values()
        else:
            items = value
        # A namespace would lead to every object.
        is_namespace = kind is dict and "__builtins__" in value
        if len(value) <= _MOST_ITEMS and not is_namespace:
            return list(items)
        return []
    if hasattr(kind, "__get__"):  # a jitted function, whose helpers are compiled into it
        return []
    methods = (class_attribute(kind, word) for word in (*words, "__call__"))
    if kind.__module__ == "builtins":
        own = []
    else:
        own = [each for each in methods if callable(each)]
    bound = [MethodType(each, value) if type(each) is FunctionType else each for each in own]
    return bound + gc.get_referents(value)[:_MOST_ITEMS]


def named_in_function(function: Any, arguments: Mapping[str, Any]) -> Iterator[object]:
    """Yield the objects that a function can reach when it is called with these arguments."""
    steps = [step for layer in layers(function) for step in instructions(layer.__code__)]
    return within_reach({*_names(steps), ""}, {**arguments, "": function})
