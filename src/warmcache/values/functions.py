"""Identify a function, both by its source code and as an object."""

import dis
import functools
import hashlib
import inspect
import itertools
import re
import weakref
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from warmcache.values.places import is_library

_serials = itertools.count()
_identities: dict[int, tuple[int, object]] = {}  # id -> (the number, a weak reference)
# A metaclass can override `__mro__` and `__dict__`, but not these two functions.
_bases_of = vars(type)["__mro__"].__get__
_namespace_of = vars(type)["__dict__"].__get__


def identity(function: Any) -> int:
    """Return a number for this object. Unlike `id`, the number is never reused."""
    address = id(function)
    if address not in _identities:
        forget = functools.partial(_identities.pop, address)
        _identities[address] = next(_serials), weakref.ref(function, forget)
    return _identities[address][0]


def is_function(value: object) -> bool:
    return callable(value) and not isinstance(value, type)


def layers(function: Any) -> list[FunctionType]:
    """Return the Python functions that a callable wraps, outermost first."""
    return [layer for layer, _, _ in bound_layers(function)]


def bound_layers(function: Any) -> Iterator[tuple[FunctionType, tuple[Any, ...], dict[str, Any]]]:
    """Yield each layer with the arguments that partials, methods and objects have bound to it."""
    if type(function) is FunctionType and not hasattr(function, "__wrapped__"):  # the usual case
        yield function, (), {}
        return
    seen = set()
    args: tuple[Any, ...] = ()
    keywords: dict[str, Any] = {}
    while function is not None and id(function) not in seen:
        seen.add(id(function))
        if isinstance(function, FunctionType):
            yield function, args, keywords
            function = getattr(function, "__wrapped__", None)
        elif isinstance(function, functools.partial):
            args = (*function.args, *args)
            keywords = function.keywords | keywords
            function = function.func
        elif isinstance(function, MethodType):
            args = (function.__self__, *args)
            function = function.__func__
        elif _has_attribute(function, "__wrapped__"):
            function = function.__wrapped__
        else:
            args = (function, *args)
            function = type(function).__call__


def definition(function: Any) -> str:
    """Return a text that is the same in every process for the same source in the same place."""
    return " ".join(f"{_place(f.__code__)}:{digest(f.__code__)}" for f in layers(function))


def code_digests(function: Any) -> tuple[str, ...]:
    return tuple(digest(layer.__code__) for layer in layers(function))


def places(function: Any) -> list[str]:
    """Return where the function is defined, in the same form in every Python and kernel."""
    codes = [layer.__code__ for layer in layers(function)]
    own = [code for code in codes if not is_library(code.co_filename)]
    files = [re.sub(r"ipykernel_\d+", "", code.co_filename) for code in own]
    lines = [f"{file}:{code.co_firstlineno}" for file, code in zip(files, own, strict=True)]
    return lines + [code.co_qualname for code in codes]


def own_code(function: Any) -> CodeType | None:
    """Return the code of the user's function inside a callable, or else the innermost code."""
    code = None
    for layer in layers(function):
        code = layer.__code__
        if not is_library(code.co_filename):
            break
    return code


def module_of(function: Any) -> str:
    """Return the name of the module that has the function's `own_code`, or ""."""
    code = own_code(function)
    for layer in layers(function):
        if layer.__code__ is code:
            return str(layer.__globals__.get("__name__", ""))
    return ""


def name_of(function: Any) -> str:
    if _has_attribute(function, "func"):
        inner = function.func
    else:
        inner = function
    if _has_attribute(inner, "__name__"):
        return str(inner.__name__)
    return type(inner).__name__


def class_attribute(kind: type, name: str) -> Any:
    """Return what a class or one of its bases defines under this name, or None.

    Like `inspect.getattr_static`, this runs none of the user's code, but it is much faster.
    """
    for base in _bases_of(kind):
        namespace = _namespace_of(base)
        if name in namespace:
            return namespace[name]
    return None


def _has_attribute(value: object, name: str) -> bool:
    """Like `hasattr`, but do not call a `__getattr__` of the user, which can raise any error."""
    fallback = class_attribute(type(value), "__getattr__")
    is_librarys = type(fallback) is FunctionType and is_library(fallback.__code__.co_filename)
    if fallback is None or is_librarys:
        return hasattr(value, name)
    return inspect.getattr_static(value, name, None) is not None


def is_local(function: Any) -> bool:
    code = own_code(function)
    return code is not None and "<locals>" in code.co_qualname


def hashed(parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _place(code: CodeType) -> str:
    column = max(start or 0 for _, _, start, _ in code.co_positions())
    return f"{code.co_filename}:{code.co_firstlineno}:{column}"


def _code_digest(code: CodeType) -> str:
    """Return a digest of the code.

    It covers only the constants that are loaded, not a docstring.
    """
    parts: list[tuple[str, object]] = []
    for step in instructions(code):
        if step.opcode in dis.hasconst:
            parts.append((step.opname, digest(code.co_consts[step.arg or 0])))
        else:
            parts.append((step.opname, step.arg))
    return hashed((parts, code.co_names))


class Step(NamedTuple):
    """The fields of a `dis.Instruction` that we use. It is smaller, and we keep many of these."""

    opname: str
    opcode: int
    arg: int | None
    argval: Any
    argrepr: str
    offset: int


@functools.lru_cache(maxsize=512)
def instructions(code: CodeType) -> tuple[Step, ...]:
    return tuple(
        Step(each.opname, each.opcode, each.arg, each.argval, each.argrepr, each.offset)
        for each in dis.get_instructions(code)
        if each.opname != "EXTENDED_ARG"
    )


def digest(constant: object) -> str:
    """Return a text that is the same for equal constants or code, at any position in a file."""
    if isinstance(constant, CodeType):
        return _code_digest(constant)
    if isinstance(constant, frozenset):  # its order differs between processes
        return repr(sorted(map(repr, constant)))
    return repr(constant)
