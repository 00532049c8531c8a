"""What Numba's two caches are keyed on, as plain data."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

from numba.core import types as numba_types
from numba.core.dispatcher import Dispatcher

from warmcache.observe.captured import callees, captured_values, closure
from warmcache.observe.events import Key, Lookup, Typed
from warmcache.observe.functions import definition, identity

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+|#[0-9a-f]{6,}")


def _text(type_: Any) -> str:
    if isinstance(type_, numba_types.Dispatcher):
        return f"jitted {type_.dispatcher.py_func.__name__}"
    return _ADDRESS.sub("", str(type_))


def signature_text(types: Sequence[Any]) -> str:
    return ", ".join(map(_text, types))


def _typed(name: str, type_: Any) -> Typed:
    if isinstance(type_, numba_types.Array):
        layout = f"{type_.layout} {type_.mutable} {type_.aligned}"
        return Typed(name, _text(type_), f"array of {type_.dtype}", type_.ndim, layout)
    if isinstance(type_, numba_types.UniTuple):
        return Typed(name, _text(type_), f"tuple of {_text(type_.dtype)}", type_.count)
    return Typed(name, _text(type_), _text(type_))


def _named(dispatcher: Any, types: Sequence[Any]) -> list[tuple[str, Any]]:
    return list(zip(dispatcher._compiler.pysig.parameters, types, strict=False))


def memory_key(dispatcher: Any, types: Sequence[Any]) -> Key:
    function = dispatcher.py_func
    return Key(
        f"{definition(function)} {sorted(map(repr, dispatcher.targetoptions.items()))}",
        identity(dispatcher),
        types=tuple(_typed(name, type_) for name, type_ in _named(dispatcher, types)),
        captured=captured_values(function),
        callees=callees(function),
    )


def disk_lookup(file: Any, key: Any, hit: bool) -> Lookup:
    """Its `key` is equal in two processes when they ask for the same entry."""
    entry = repr((file._index_path, file._source_stamp, str(key[0]), key[1:]))
    return Lookup(hashlib.sha256(entry.encode()).hexdigest(), hit, {}, hit=hit)


def obstacle(dispatcher: Any, types: tuple[Any, ...], written: bool) -> str:
    """Why this entry was not written, or why no other process will find it. Empty if neither."""
    if not written:
        if dispatcher.overloads[types].library.has_dynamic_globals:
            return "its code holds an address, such as a ctypes pointer or a large global array"
        return "it uses Python objects in a way that Numba cannot save"
    for name, type_ in _named(dispatcher, types):
        if isinstance(type_, numba_types.Dispatcher):
            return f"its argument `{name}` is a jitted function"
        if isinstance(type_, numba_types.ClassInstanceType):
            return f"its argument `{name}` is an instance of a jitclass"
    for name, value in closure(dispatcher.py_func).items():
        if isinstance(value, Dispatcher):
            return f"it closes over the jitted function `{name}`"
    return ""
