"""Find, from its bytecode, what a function reads from outside. No code of the user's is run."""

import dis
import functools
import inspect
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, MemberDescriptorType, MethodType
from typing import Any

from warmcache.observe.functions import instructions, is_function, layers
from warmcache.observe.places import is_library

_MISSING = object()
_LOADS_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")


def reads(function: Any, seen: set[int] | None = None) -> Iterator[tuple[str, str, object]]:
    """(module, name, value) for `function`, and for the user's functions that it calls."""
    seen = set() if seen is None else seen
    if isinstance(function, functools.partial):
        yield from (("", f"argument {n}", value) for n, value in enumerate(function.args))
        yield from (("", name, value) for name, value in function.keywords.items())
    for layer in _users_layers(function):
        if id(layer) in seen:
            continue
        seen.add(id(layer))
        outer = closure(layer) | _self(function, layer)
        for name, value in _paths(layer.__code__, layer.__globals__ | outer, set(outer)):
            yield layer.__module__, name, value
            if is_function(value):
                yield from reads(value, seen)


def bound_values(function: Any) -> Iterator[object]:
    """What this very object was made with: a closure's variables, `self`, a partial's arguments."""
    if isinstance(function, functools.partial):
        yield from (*function.args, *function.keywords.values())
    if isinstance(function, MethodType):
        yield function.__self__
    for layer in _users_layers(function):
        yield from closure(layer).values()


def attributes_read(function: Any, owner: object) -> Iterator[tuple[str, object]]:
    """Those of `owner`'s own attributes that `function`, its helpers or `owner`'s methods load."""
    pending = [function, *(value for *_, value in reads(function) if is_function(value))]
    loaded: set[str] = set()
    stored: set[str] = set()
    while pending:
        for layer in _users_layers(pending.pop()):
            for step in _all_steps(layer.__code__):
                if step.opname == "STORE_ATTR":
                    stored.add(step.argval)
                elif step.opname in _LOADS_ATTRIBUTE and step.argval not in loaded:
                    loaded.add(step.argval)
                    member = inspect.getattr_static(type(owner), step.argval, None)
                    member = member.fget if isinstance(member, property) else member
                    pending += [member] * isinstance(member, FunctionType)
    for name in sorted(loaded - stored):
        if (value := _attribute(owner, name)) is not _MISSING and not is_function(value):
            yield name, value


def closure(function: FunctionType) -> dict[str, object]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            found[name] = cell.cell_contents
    return found


def _users_layers(function: Any) -> Iterator[FunctionType]:
    return (layer for layer in layers(function) if not is_library(layer.__code__.co_filename))


def _self(function: Any, layer: FunctionType) -> dict[str, object]:
    if not layer.__code__.co_argcount:
        return {}
    if isinstance(function, MethodType):
        return {layer.__code__.co_varnames[0]: function.__self__}
    is_instance = inspect.getattr_static(type(function), "__call__", None) is layer
    return {layer.__code__.co_varnames[0]: function} if is_instance else {}


def _all_steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _all_steps(constant)


def _paths(code: CodeType, names: dict[str, Any], outer: set[str]) -> Iterator[tuple[str, object]]:
    """Each `name`, `name.attribute` or `name["item"]` that the code reads and does not write."""
    steps = instructions(code)
    written = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    for at, step in enumerate(steps):
        if not step.opname.startswith(("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_FAST")):
            continue
        # From Python 3.13, one instruction can load two locals.
        name = step.argval if isinstance(step.argval, str) else step.argval[-1]
        from_outside = step.opname == "LOAD_GLOBAL" or name in outer
        if from_outside and name in names and name not in written:
            yield _follow(name, names[name], steps[at + 1 :])
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _paths(constant, names, outer & {*constant.co_freevars})


def _attribute(owner: Any, name: str) -> Any:
    """A static look-up runs none of the user's properties."""
    attribute = inspect.getattr_static(owner, name, _MISSING)
    if isinstance(attribute, MemberDescriptorType):
        return getattr(owner, name, _MISSING)
    is_method = inspect.getattr_static(type(owner), name, None) is attribute
    if is_method and isinstance(attribute, FunctionType):
        return MethodType(attribute, owner)
    return attribute


def _follow(name: str, value: Any, steps: tuple[dis.Instruction, ...]) -> tuple[str, object]:
    step, following = [*steps[:2], *steps[-1:]][:2]
    if step.opname in _LOADS_ATTRIBUTE and not hasattr(type(value), "dtype"):
        if type(value) is dict and step.argval in ("get", "items", "keys", "values"):
            return name, value
        return _follow(f"{name}.{step.argval}", _attribute(value, step.argval), steps[1:])
    if step.opname in ("COPY", "STORE_ATTR") or (
        following.opname in ("COPY", "STORE_SUBSCR") and step.opname.startswith("LOAD")
    ):
        return name, _MISSING  # `counts[key] += 1` and `counts.traces += 1` write to it
    subscripted = following.opname == "BINARY_SUBSCR" or following.argrepr == "[]"
    if step.opname == "LOAD_CONST" and subscripted and type(value) is dict:
        return _follow(f"{name}[{step.argval!r}]", value.get(step.argval, _MISSING), steps[2:])
    return name, value
