"""Distinguish JAX's own programs from programs that contain the caller's code."""

import functools
from collections.abc import Iterator
from types import FrameType, FunctionType
from typing import Any

from warmcache.backends.jax.internals import TRANSFORMATIONS, Frames, inner_jaxprs, is_jax
from warmcache.values.bytecode import closure
from warmcache.values.functions import is_function, layers
from warmcache.values.places import is_library, is_ours


def is_eager(jaxpr: Any) -> bool:
    """Return whether the jaxpr was traced from one of JAX's own functions.

    The code that `Exported.call` runs counts as the user's code.
    """
    file = jaxpr.jaxpr.debug_info.func_filename
    return is_jax(file) and not (file.endswith("_export.py") or exported_in(jaxpr))


def exported_in(jaxpr: Any) -> Any:
    for step in jaxpr.eqns:
        if step.primitive.name == "call_exported":
            return step.params["exported"]
    return None


def is_callers(value: Any) -> bool:
    """Return whether `value` is a function from the user, or from a library that uses JAX."""
    return is_function(value) and any(
        not is_library(file) or (not is_jax(file) and {"jax", "jnp"} & layer.__globals__.keys())
        for layer in layers(value)
        for file in [layer.__code__.co_filename]
    )


def makers_of(function: Any) -> tuple[str, ...]:
    """Return the names of the calls that wrapped the user's function, outermost first."""
    of_jax = (layer for layer in layers(function) if is_jax(layer.__code__.co_filename))
    inner = (each for layer in of_jax for each in (layer, *closure(layer).values()))
    names = [TRANSFORMATIONS.get(f.__code__.co_name) for f in inner if type(f) is FunctionType]
    if isinstance(function, functools.partial):
        partial = ["functools.partial"]
    else:
        partial = []
    return tuple(dict.fromkeys(name for name in partial + names if name))


def holds_callers_code(jaxpr: Any, frames: Frames) -> bool:
    """Return whether an eager program, such as `lax.scan`, contains a function from the caller."""
    files = list(_inner_files(jaxpr.jaxpr))
    if any(file and not is_jax(file) for file in files):
        return True
    # `lax.map` and some others wrap the caller's function in a function of their own.
    return bool(files) and frames.is_primitive and any(map(is_callers, frames.variables()))


def _inner_files(jaxpr: Any, depth: int = 3) -> Iterator[str | None]:
    if not depth:
        return
    for inner in inner_jaxprs(jaxpr):
        yield inner.debug_info.func_filename
        yield from _inner_files(inner, depth - 1)


def is_built_on_jax(frame: FrameType) -> bool:
    """Return whether the frame belongs to JAX, or to a library's module that imports JAX."""
    names = frame.f_globals
    if "jax" in names or "jnp" in names:
        filename = frame.f_code.co_filename
        return is_jax(filename) or (is_library(filename) and not is_ours(filename))
    return str(names.get("__name__")).startswith("jax.")
