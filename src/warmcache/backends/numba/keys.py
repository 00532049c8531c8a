"""Describe the key of Numba's memory cache, and the compiled-in values, as plain data."""

import itertools
import reprlib
import weakref
from collections.abc import Callable, Sequence
from dataclasses import replace
from types import FrameType
from typing import Any

import numpy as np
from numba.core import config
from numba.core import types as numba_types

from warmcache.backends.library_calls import current_visit
from warmcache.backends.numba.events import Compile, details, underway
from warmcache.backends.numba.library_code import library_settings
from warmcache.backends.numba.overloads import as_compiled
from warmcache.backends.numba.signature_source import signature_source
from warmcache.backends.numba.type_names import safe_type_name, without_addresses
from warmcache.backends.probe import Probe
from warmcache.model.events import Event, Key, Typed, Value
from warmcache.values.captured import Lens, Reader, bindings
from warmcache.values.fingerprints import Budget, fingerprint
from warmcache.values.functions import definition, hashed, identity, is_local
from warmcache.values.places import is_library, is_ours, stack
from warmcache.values.staleness import Subject

# Options that can change a result, with their defaults. None of them is in Numba's disk cache key.
_OPTIONS = {
    "boundscheck": False,
    "error_model": "python",
    "fastmath": False,
    "locals": None,
    "nogil": False,
    "parallel": False,
}
_LARGEST_COPIED = 10**6  # bytes. For a larger global array, Numba compiles in only the address
_MOST_EARLIER = 8


_short = reprlib.Repr()
_short.maxother = _short.maxstring = 60


def install(probe: Probe) -> None:
    probe.contribute(details, _describe)


def _describe(event: Event, target: Compile) -> None:
    event.signature = signature_text(target.types)
    if target.owner is None or event.failed == "literal":
        return
    event.for_a_call = not underway.stack and _called_for_arguments()
    identify = as_numba_captures if target.framework == "numba" else fingerprint
    lens = Lens(identify, as_compiled, library_reads=library_settings)
    settings = ((m, name.removeprefix(f"{m}.")) for m, name, _ in library_settings(target.function))
    event.library_settings = tuple(dict.fromkeys(settings))
    event.signature_source = signature_source(target.types)
    if package := event.package:
        event.visit = current_visit(lambda frame: _package_of(frame) == package)
    event.key, event.earlier_keys = _memory_key(target, lens), _earlier_keys(target)
    target.subject = Subject(target.owner, target.function, {}, lens, _is_cached(target))


def _package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _called_for_arguments() -> bool:
    """Return whether a call from Python caused this compile, rather than a declared signature."""
    callers = (frame.f_code for frame in stack() if not is_ours(frame.f_code.co_filename))
    inside = itertools.takewhile(lambda code: is_library(code.co_filename), callers)
    return any(code.co_name == "_compile_for_args" for code in itertools.islice(inside, 8))


def _is_cached(target: Compile) -> Callable[[], bool]:
    """Return a function that tells whether this code is still cached. `recompile()` replaces it."""
    if target.result is None:
        return lambda: True
    owner, library, types = (
        weakref.ref(target.owner),
        weakref.ref(target.result.library),
        target.types,
    )
    return lambda: getattr(getattr(owner(), "overloads", {}).get(types), "library", 0) is library()


def _name(type_: Any) -> str:
    if isinstance(type_, numba_types.Dispatcher):
        return f"jitted {type_.dispatcher.py_func.__name__}"
    return without_addresses(str(type_))


def _text(type_: Any) -> str:
    return safe_type_name(_name(type_))


def signature_text(types: Sequence[Any]) -> str:
    return ", ".join(map(_text, types))


def whole_signature(types: Sequence[Any]) -> str:
    """Return the signature with nothing hidden. Use it only for digests, and never show it."""
    return ", ".join(map(_name, types))


def _typed(name: str, type_: Any) -> Typed:
    text = _text(type_)
    if isinstance(type_, numba_types.Array):
        layout = f"{type_.layout} {type_.mutable} {type_.aligned}"
        return Typed(name, text, f"array of {_text(type_.dtype)}", type_.ndim, layout)
    if isinstance(type_, numba_types.Dispatcher):
        helper = type_.dispatcher
        source = definition(helper.py_func)
        return Typed(name, text, source, container="function", constant=str(identity(helper)))
    if isinstance(type_, numba_types.Literal):
        return Typed(
            name, text, _text(getattr(type_, "literal_type", type(type_).__name__)), constant=text
        )
    if isinstance(type_, numba_types.Omitted):
        return Typed(name, text, "", container="left out", constant=text)
    if isinstance(type_, numba_types.BaseTuple):
        items = [_typed(name, item) for item in type_.types]  # type: ignore[attr-defined]
        element = str(sorted({item.element for item in items}))
        layout = str(sorted({item.layout for item in items}))
        return Typed(name, text, element, len(items), layout, "tuple")
    is_container = isinstance(type_, numba_types.IterableType | numba_types.NoneType)
    return Typed(name, text, text, container=type(type_).__name__ if is_container else "")


def as_numba_captures(value: Any, budget: Budget) -> str | None:
    """Return a fingerprint of what Numba compiles in for `value`.

    If that is only an array's address, the code sees in-place changes, so they do not make it
    stale.
    """
    if isinstance(value, np.ndarray) and (value.nbytes > _LARGEST_COPIED or not value.flags.forc):
        return f"at {value.ctypes.data}"
    return fingerprint(value, budget)


def _options(target: Compile) -> tuple[Value, ...]:
    chosen = {name: target.options.get(name) or default for name, default in _OPTIONS.items()}
    if (everywhere := vars(config)["BOUNDSCHECK"]) is not None:
        chosen["boundscheck"] = bool(everywhere)
    texts = {name: " ".join(_short.repr(value).split()) for name, value in chosen.items()}
    return tuple(Value(name, text, text) for name, text in texts.items())


def _bare_key(target: Compile) -> Key:
    return Key(
        f"{definition(target.function)} {hashed(sorted(map(repr, target.options.items())))}",
        identity(target.owner),
        types=tuple(itertools.starmap(_typed, target.named_types)),
        is_local=is_local(target.function),
    )


def _memory_key(target: Compile, lens: Lens) -> Key:
    function = target.function
    key = replace(_bare_key(target), options=_options(target), bindings=bindings(function))
    if getattr(target.result, "objectmode", False) or "objmode" in function.__code__.co_names:
        return key  # object mode reads its globals at run time
    reader = Reader(function, lens)
    return replace(key, captured=reader.captured(), callees=reader.callees())


def _earlier_keys(target: Compile) -> tuple[Key, ...]:
    """Return the keys of the function's latest other signatures, even from before the watch."""
    known = (getattr(sig, "args", sig) for sig in reversed(getattr(target.owner, "overloads", {})))
    others = itertools.islice((types for types in known if types != target.types), _MOST_EARLIER)
    return tuple(_bare_key(replace(target, types=types)) for types in others)
