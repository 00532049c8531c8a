"""Distinguish JAX's own programs from programs that contain the caller's code."""

import functools
from collections import deque
from collections.abc import Iterator
from types import FrameType, FunctionType, MethodType
from typing import Any

from jax._src import core

from warmcache.backends.jax.events import is_jax
from warmcache.values.bytecode import closure
from warmcache.values.functions import is_function, layers
from warmcache.values.places import is_library, is_ours

_MOST_SEARCHED = 40
# The name of the function that each transformation returns.
_TRANSFORMATIONS = {
    "vmap_f": "jax.vmap",
    "grad_f": "jax.grad",
    "grad_f_aux": "jax.grad",
    "value_and_grad_f": "jax.value_and_grad",
    "jacfun": "jax.jacobian",
}
_FILTER = "reraise_with_filtered_traceback"  # JAX wraps its public functions in this


def is_eager(jaxpr: Any) -> bool:
    """Return whether the jaxpr was traced from one of JAX's own functions.

    The code that `Exported.call` runs counts as the user's code.
    """
    file = jaxpr.jaxpr.debug_info.func_filename
    return is_jax(file) and not (file.endswith("_export.py") or exported_in(jaxpr))


def exported_in(jaxpr: Any) -> Any:
    calls = (step for step in jaxpr.eqns if step.primitive.name == "call_exported")
    return next((step.params["exported"] for step in calls), None)


def _is_callers(value: Any) -> bool:
    """Return whether `value` is a function from the user, or from a library that uses JAX."""
    return is_function(value) and any(
        not is_library(file) or (not is_jax(file) and {"jax", "jnp"} & layer.__globals__.keys())
        for layer in layers(value)
        for file in [layer.__code__.co_filename]
    )


def function_behind(wrapper: Any) -> Any:
    """Return the caller's function inside a wrapper from JAX, or None.

    `pmap` and `checkify` jit one of JAX's own functions, which has the caller's function in its
    closure.
    """
    pending = deque([wrapper])
    for _ in range(_MOST_SEARCHED):
        if not pending:
            break
        if _is_callers(value := pending.popleft()):
            return value
        if isinstance(value, functools.partial):
            pending += (value.func, *value.args)
        elif isinstance(value, FunctionType):
            pending += [each for layer in layers(value) for each in closure(layer).values()]
        elif isinstance(value, MethodType):
            pending.append(value.__self__)
        elif type(value).__name__ == "WrappedFun":
            pending.append(value.f)
    return None


def is_jitted_by_caller(function: Any, frames: dict[str, FrameType]) -> bool:
    """Return whether the caller built the jitted function from JAX's own functions.

    An example is `jit(vmap(jnp.dot))`. All of its code is from JAX, but it is not an eager
    operation.
    """
    is_called_directly = not {*list(frames)[list(frames).index("cache_miss") + 1 :]} - {_FILTER}
    return is_called_directly and bool(makers_of(function))


def makers_of(function: Any) -> tuple[str, ...]:
    """Return the names of the calls that wrapped the user's function, outermost first."""
    of_jax = (layer for layer in layers(function) if is_jax(layer.__code__.co_filename))
    inner = (each for layer in of_jax for each in (layer, *closure(layer).values()))
    names = [_TRANSFORMATIONS.get(f.__code__.co_name) for f in inner if type(f) is FunctionType]
    partial = ["functools.partial"] if isinstance(function, functools.partial) else []
    return tuple(dict.fromkeys(filter(None, partial + names)))


def holds_callers_code(jaxpr: Any, frames: dict[str, FrameType]) -> bool:
    """Return whether an eager program, such as `lax.scan`, contains a function from the caller."""
    files = list(_inner_files(jaxpr.jaxpr))
    if any(file and not is_jax(file) for file in files):
        return True
    # `lax.map` and some others wrap the caller's function in a function of their own.
    given = (value for frame in frames.values() for value in frame.f_locals.values())
    return bool(files) and "apply_primitive" in frames and any(map(_is_callers, given))


def _inner_files(jaxpr: Any, depth: int = 3) -> Iterator[str | None]:
    for inner in core.subjaxprs(jaxpr) if depth else ():
        yield inner.debug_info.func_filename
        yield from _inner_files(inner, depth - 1)


def is_built_on_jax(frame: FrameType) -> bool:
    filename = frame.f_code.co_filename
    uses_jax = "jax" in frame.f_globals or "jnp" in frame.f_globals
    return is_jax(filename) or (uses_jax and is_library(filename) and not is_ours(filename))
