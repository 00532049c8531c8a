"""Read the global and captured values that get compiled into a function."""

import dis
import functools
import hashlib
import inspect
import os
import reprlib
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, MemberDescriptorType, MethodType
from typing import Any

from warmcache.observe.events import Value
from warmcache.observe.functions import digest, layers
from warmcache.observe.places import is_library

_LARGEST_COMPARED = 1_000_000  # elements; hashing more would slow the program down
_MISSING = object()
_short = reprlib.Repr()
_short.maxother = _short.maxstring = 60


def short_text(value: object) -> str:
    return " ".join(_short.repr(value).split())


def captured_values(function: Any) -> tuple[Value, ...]:
    """The plain data that `function`, and the user's functions it calls, read from outside."""
    found: dict[str, Value] = {}
    for name, value in _reads(function, set()):
        if not _is_function(value) and (fingerprint := _fingerprint(value)) is not None:
            found.setdefault(name, Value(name, short_text(value), fingerprint))
    return tuple(found.values())


def callees(function: Any) -> tuple[Value, ...]:
    """The user's functions that `function` calls, each with a digest of its code."""
    found: dict[Value, None] = {}
    for _, value in _reads(function, set()):
        for code in [layer.__code__ for layer in layers(value)] if _is_function(value) else ():
            if not is_library(code.co_filename):
                text = f"`{code.co_name}` in {os.path.basename(code.co_filename)}"
                found[Value(f"{code.co_filename}:{code.co_qualname}", text, digest(code))] = None
    return tuple(found)


def _is_function(value: object) -> bool:
    return callable(value) and not isinstance(value, type)


def _reads(function: Any, seen: set[int]) -> Iterator[tuple[str, object]]:
    if isinstance(function, functools.partial):
        yield from ((f"argument {n}", value) for n, value in enumerate(function.args))
        yield from function.keywords.items()
    for layer in layers(function):
        if id(layer) in seen or is_library(layer.__code__.co_filename):
            continue
        seen.add(id(layer))
        names = layer.__globals__ | closure(layer)
        bound = {}
        if isinstance(function, MethodType) and layer.__code__.co_argcount:
            bound = {layer.__code__.co_varnames[0]: function.__self__}
        for name, value in _paths(layer.__code__, names | bound, {*closure(layer), *bound}):
            yield name, value
            if _is_function(value):
                yield from _reads(value, seen)


def closure(function: FunctionType) -> dict[str, object]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not assigned yet
            found[name] = cell.cell_contents
    return found


def _paths(code: CodeType, names: dict[str, Any], outer: set[str]) -> Iterator[tuple[str, object]]:
    """Each `name`, `name.attribute` or `name["item"]` that the code reads and does not write."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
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


def _follow(name: str, value: Any, steps: list[dis.Instruction]) -> tuple[str, object]:
    step, following = [*steps, *steps[-1:]][:2]
    if step.opname in ("LOAD_ATTR", "LOAD_METHOD") and not hasattr(type(value), "dtype"):
        # A static look-up runs none of the user's properties.
        attribute = inspect.getattr_static(value, step.argval, _MISSING)
        if isinstance(attribute, MemberDescriptorType):
            attribute = getattr(value, step.argval, _MISSING)
        if type(value) is dict and step.argval in ("get", "items", "keys", "values"):
            return name, value
        return _follow(f"{name}.{step.argval}", attribute, steps[1:])
    if following.opname in ("COPY", "STORE_SUBSCR") and step.opname.startswith("LOAD"):
        return name, _MISSING  # `counts[key] += 1` writes to it
    subscripted = following.opname == "BINARY_SUBSCR" or following.argrepr == "[]"
    if step.opname == "LOAD_CONST" and subscripted and type(value) is dict:
        return _follow(f"{name}[{step.argval!r}]", value.get(step.argval, _MISSING), steps[2:])
    return name, value


def _fingerprint(value: Any, depth: int = 0) -> str | None:
    """A digest of plain data, or None for anything else."""
    if value is None or isinstance(value, bool | int | float | complex | str | bytes):
        content = repr(value)
    elif isinstance(value, list | tuple | set | frozenset | dict):
        if depth > 8 or len(value) > _LARGEST_COMPARED:
            return None
        items = value.items() if isinstance(value, dict) else value
        parts = [str(_fingerprint(item, depth + 1)) for item in items]
        content = repr(sorted(parts) if isinstance(value, set | frozenset) else parts)
    elif hasattr(type(value), "tobytes") and hasattr(type(value), "dtype"):
        try:
            if value.size > _LARGEST_COMPARED:
                return None
            content = f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
        except (TypeError, RuntimeError, AttributeError):  # a tracer, or a donated array
            return None
    else:
        return None
    return hashlib.sha256(content.encode()).hexdigest()[:16]
