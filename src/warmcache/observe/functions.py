"""Identify a function: by its source, and as an object."""

import functools
import hashlib
import itertools
import weakref
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType
from typing import Any

_serials = itertools.count()
_identities: dict[int, int] = {}


def identity(function: Any) -> int:
    """A number for this object. Unlike `id`, it is never used again once the object is gone."""
    address = id(function)
    if address not in _identities:
        _identities[address] = next(_serials)
        weakref.finalize(function, _identities.pop, address, None)
    return _identities[address]


def layers(function: Any) -> Iterator[FunctionType]:
    """The Python functions behind a callable, outermost first."""
    seen = set()
    while function is not None and id(function) not in seen:
        seen.add(id(function))
        if isinstance(function, functools.partial):
            function = function.func
        elif isinstance(function, MethodType):
            function = function.__func__
        elif isinstance(function, FunctionType):
            yield function
            function = getattr(function, "__wrapped__", None)
        else:
            function = getattr(function, "__wrapped__", type(function).__call__)


def definition(function: Any) -> str:
    """The same text for the same source in the same place, in any process."""
    return " ".join(f"{_place(f.__code__)}:{digest(f.__code__)}" for f in layers(function))


def _place(code: CodeType) -> str:
    column = max(start or 0 for _, _, start, _ in code.co_positions())
    return f"{code.co_filename}:{code.co_firstlineno}:{column}"


def digest(constant: object) -> str:
    """The same for code that does the same, wherever it stands in its file."""
    if isinstance(constant, CodeType):
        parts = (constant.co_code, constant.co_names, *map(digest, constant.co_consts))
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
    if isinstance(constant, frozenset):  # its order differs from process to process
        return repr(sorted(map(repr, constant)))
    return repr(constant)
