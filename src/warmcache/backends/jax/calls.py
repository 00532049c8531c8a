"""Describe the call that caused a JAX compile.

`jax.monitoring` gives only a name, so the rest is read from JAX's own stack frames.
"""

import zlib
from typing import Any

from warmcache.backends.jax import (
    ahead_of_time,
    arguments,
    earlier_traces,
    internals,
    shared_arrays,
)
from warmcache.backends.jax.eager_programs import (
    exported_in,
    holds_callers_code,
    is_built_on_jax,
    is_callers,
    is_eager,
    makers_of,
)
from warmcache.backends.jax.events import Finished, details
from warmcache.backends.jax.jaxprs import Program
from warmcache.backends.jax.keys import describe_call, signature_text
from warmcache.backends.library_calls import current_library_call
from warmcache.backends.probe import Probe
from warmcache.model.events import CallDetails
from warmcache.model.keys import Array, Key
from warmcache.values import functions
from warmcache.values.wrappers import find_function

# Outside jit, these operations compile the functions that they receive, and they recompile for each
# new function object.
_CONTROL_FLOW = ("scan", "while", "cond")


def install(probe: Probe) -> None:
    internals.check("arguments")
    probe.contribute(details, describe)
    probe.contribute(probe.beginnings, earlier_traces.note_traces)
    earlier_traces.note_traces()
    shared_arrays.install(probe)
    ahead_of_time.install(probe)


def describe(finished: Finished) -> None:
    event = finished.event
    frames = finished.frames
    call = frames.jit_call()
    if not frames.is_launch:
        if call:
            raise LookupError(f"a jitted call compiled outside {internals.LAUNCH.name}")
        # The rest is, for example, `pmap` before JAX 0.8, or a program that was lowered before the
        # watch began.
        if not ahead_of_time.describe(finished):
            types = frames.input_types()
            if types is not None:
                event.signature = arguments.types_text(types)
        return
    jaxpr, inputs, name = frames.launch()
    exported = exported_in(jaxpr)
    event.can_be_verified = not exported
    # The programs that one call needs under vmap or grad must not be compared with each other.
    arrays = arguments.inputs_of(jaxpr, inputs)
    route = frames.transformations
    if frames.is_primitive and exported:
        source = f"exported {zlib.crc32(exported.mlir_module_serialized)} {route}"
        event.key = Key(source, functions.identity(exported), arrays, is_export=True)
        event.signature = arguments.types_text(jaxpr.in_avals)
        return
    is_from_jax = is_eager(jaxpr)
    if not is_from_jax and not call:  # grad's backward pass runs after the call has returned
        event.signature = signature_text(tuple(map(arguments.safe_array, arrays)), ())
        return
    # All the code of `jit(vmap(jnp.dot))` is from JAX, but it is not an eager operation.
    if call and (not is_from_jax or (frames.is_called_directly and makers_of(call.jitted))):
        describe_call(finished, call, call.jitted, jaxpr, arrays, route)
        return
    # `pmap` and `checkify` jit one of JAX's own functions, whose closure has the caller's function.
    if call and not frames.is_primitive:
        function = find_function([call.jitted], is_callers, internals.unwrap)
        if function:
            event.function = functions.name_of(function)
            describe_call(finished, call, function, jaxpr, arrays, route)
            return
    _describe_eager(finished, name, jaxpr, arrays, route)


def _describe_eager(
    finished: Finished, name: str, jaxpr: Any, arrays: tuple[Array, ...], route: str
) -> None:
    # A size can be a parameter of an eager operation, as in jnp.ones(n). It then appears only in
    # the shape of the result.
    results = []
    for number, aval in enumerate(jaxpr.out_avals, 1):
        label = "result"
        if number > 1:
            label = f"result {number}"
        results.append(arguments.as_array(label, aval))
    key = Key(f"{name} {route}", None, (*map(arguments.safe_array, arrays), *results))
    if name in _CONTROL_FLOW:
        bodies = [inner.debug_info.func_src_info for inner in internals.inner_jaxprs(jaxpr.jaxpr)]
        serial = functions.identity(jaxpr)
        program = Program(jaxpr).digest
        key = Key(f"{key.definition} {bodies}", serial, key.arrays, program=program)
    event = finished.event
    event.key = key
    event.eager = True
    event.package = "jax"
    event.call = CallDetails(
        current_library_call(is_built_on_jax),
        has_callers_code=holds_callers_code(jaxpr, finished.frames),
    )
    event.signature = ", ".join(array.type for array in arrays)
