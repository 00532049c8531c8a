"""Describe the call that caused a JAX compile.

`jax.monitoring` gives only a name, so the rest is read from JAX's own stack frames.
"""

import zlib
from typing import Any

from jax._src import core

from warmcache.backends.jax import ahead_of_time, arguments, earlier_traces, shared_arrays
from warmcache.backends.jax.eager_programs import (
    exported_in,
    function_behind,
    holds_callers_code,
    is_built_on_jax,
    is_eager,
    is_jitted_by_caller,
)
from warmcache.backends.jax.events import Finished, details
from warmcache.backends.jax.jaxprs import Program
from warmcache.backends.jax.keys import Request, describe_request, signature_text
from warmcache.backends.library_calls import current_visit
from warmcache.backends.probe import Probe
from warmcache.model.events import Array, Key
from warmcache.values import functions

_LAUNCH = "_pjit_call_impl_python"
# One call under vmap or grad can need several programs. Those must not be compared with each other.
_TRANSFORMATIONS = (
    "_pjit_batcher",
    "_pjit_jvp",
    "_pjit_linearize",
    "_pjit_partial_eval",
    "_pjit_transpose",
)
# Outside jit, these operations compile the functions that they receive, and they recompile for each
# new function object.
_CONTROL_FLOW = ("scan", "while", "cond")


def install(probe: Probe) -> None:
    probe.contribute(details, describe)
    probe.contribute(probe.beginnings, earlier_traces.note_traces)
    earlier_traces.note_traces()
    shared_arrays.install(probe)
    ahead_of_time.install(probe)


def describe(finished: Finished) -> None:
    event, frames = finished.event, finished.frames
    if _LAUNCH not in frames:
        if "cache_miss" in frames and "jit_info" in frames["cache_miss"].f_locals:
            raise LookupError(f"a jitted call compiled outside {_LAUNCH}")
        if ahead_of_time.describe(finished):
            return
        # This is, for example, `pmap` before JAX 0.8, or a program that was lowered before the
        # watch began.
        if "from_hlo" in frames and "global_in_avals" in (known := frames["from_hlo"].f_locals):
            event.signature = arguments.types_text(known["global_in_avals"])
        return
    launch = frames[_LAUNCH].f_locals
    jaxpr = launch["jaxpr"]
    arrays = arguments.inputs_of(jaxpr, launch["args"])
    route = " ".join(name for name in frames if name.startswith(_TRANSFORMATIONS))
    entry = _request(frames["cache_miss"].f_locals) if "cache_miss" in frames else None
    is_primitive = "apply_primitive" in frames
    if is_primitive and (exported := exported_in(jaxpr)):
        source = f"exported {zlib.crc32(exported.mlir_module_serialized)} {route}"
        event.key = Key(source, functions.identity(exported), arrays, is_export=True)
        event.signature = arguments.types_text(jaxpr.in_avals)
    elif not is_eager(jaxpr) and not entry:  # grad's backward pass runs after the call has returned
        event.signature = signature_text(tuple(map(arguments.safe_array, arrays)), ())
    elif entry and (not is_eager(jaxpr) or is_jitted_by_caller(entry.jitted, frames)):
        describe_request(finished, entry, entry.jitted, jaxpr, arrays, route)
    elif entry and not is_primitive and (function := function_behind(entry.jitted)):
        event.function = functions.name_of(function)
        describe_request(finished, entry, function, jaxpr, arrays, route)
    else:
        _describe_eager(finished, launch["name"], jaxpr, arrays, route)


def _request(known: Any) -> Request:
    return Request(known["fun"], known["jit_info"], known["args"], known["kwargs"])


def _describe_eager(
    finished: Finished, name: str, jaxpr: Any, arrays: tuple[Array, ...], route: str
) -> None:
    # A size can be a parameter of an eager operation, as in jnp.ones(n). It then appears only in
    # the shape of the result.
    results = tuple(
        arguments.as_array(f"result {n + 1}" if n else "result", aval)
        for n, aval in enumerate(jaxpr.out_avals)
    )
    key = Key(f"{name} {route}", None, (*map(arguments.safe_array, arrays), *results))
    if name in _CONTROL_FLOW:
        bodies = [inner.debug_info.func_src_info for inner in core.subjaxprs(jaxpr.jaxpr)]
        serial, program = functions.identity(jaxpr), Program(jaxpr).digest
        key = Key(f"{key.definition} {bodies}", serial, key.arrays, program=program)
    event = finished.event
    event.has_callers_code = holds_callers_code(jaxpr, finished.frames)
    event.key, event.eager, event.package = key, True, "jax"
    event.visit = current_visit(is_built_on_jax)
    event.signature = ", ".join(array.type for array in arrays)
