"""Describe the key of JAX's memory cache as plain data, with the user's own names."""

import weakref
from dataclasses import dataclass
from typing import Any

from warmcache.backends.jax import arguments, earlier_traces, settings, shared_arrays
from warmcache.backends.jax.containers import items_of
from warmcache.backends.jax.eager_programs import is_built_on_jax, makers_of
from warmcache.backends.jax.events import Finished
from warmcache.backends.jax.jaxprs import Program
from warmcache.backends.jax.wrapped_calls import as_the_user_called
from warmcache.backends.library_calls import current_visit
from warmcache.backends.probe import note_owner
from warmcache.model.events import Array, Key, Value
from warmcache.values import functions
from warmcache.values.bytecode import users_layers
from warmcache.values.captured import Lens, Reader, bindings
from warmcache.values.staleness import Subject
from warmcache.values.wrappers import named_behind

_OPTIONS = (
    "static_argnums static_argnames donate_argnums in_shardings_leaves out_shardings_leaves "
    "keep_unused compiler_options_kvs"
)


@dataclass(frozen=True)
class Request:
    jitted: Any  # the function that was passed to `jax.jit`
    options: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


def describe_request(
    finished: Finished,
    request: Request,
    function: Any,
    jaxpr: Any,
    arrays: tuple[Array, ...],
    route: str,
) -> None:
    """Add the cache key and the signature to the event.

    `function` is the function that was jitted, or the user's function inside one of JAX's wrappers.
    """
    event, jitted, options = finished.event, request.jitted, request.options
    given = raw = arguments.split_arguments(options, request.args, request.kwargs)
    if behind := named_behind(function, list(raw.statics.values())):
        function, given = behind, as_the_user_called(behind, raw) or raw
    chosen = functions.hashed([getattr(options, name) for name in _OPTIONS.split()])
    wrapper = "" if function is jitted else functions.definition(jitted)
    # A library may use one function for all of its users, and change only the function's name.
    library_name = "" if any(users_layers(function)) else functions.name_of(function)
    lens = Lens(shared_arrays.as_it_is_captured(jaxpr), items=items_of)
    reader, program = Reader(function, Lens(items=items_of)), Program(jaxpr)
    key = event.key = Key(
        f"{functions.definition(function)} {route} {chosen} {wrapper} {library_name}",
        functions.identity(jitted),
        tuple(arguments.safe_array(array, given.names) for array in arrays),
        tuple(arguments.as_static(*item) for item in given.statics.items()),
        tuple(map(arguments.safe_container, given.containers)),
        reader.captured(),
        callees=reader.callees(),
        static_state=reader.static_state(given.statics),
        bindings=bindings(function),
        context=settings.changed_settings(),
        program=program.digest,
        holds_arrays=program.holds_arrays,
        calls_back=program.calls_back,
        wrapper=given.wrapper,
        is_local=functions.is_local(function),
        made_by=makers_of(function),
    )
    event.signature, event.bulk = signature_text(key.arrays, key.statics), program.bulk()
    if event.function.startswith("<unnamed"):
        event.function = functions.name_of(function)
    note_owner(event, function)
    if event.package:
        event.visit = current_visit(is_built_on_jax)
    event.since_earlier = earlier_traces.explain(jitted)
    trace = weakref.ref(jaxpr)  # the jaxpr is freed when the function's cache is cleared
    finished.subject = Subject(jitted, function, given.statics, lens, lambda: trace() is not None)
    finished.request, finished.jaxpr = (functions.places(function), arrays, raw.containers), jaxpr


def signature_text(arrays: tuple[Array, ...], statics: tuple[Value, ...]) -> str:
    parts = [f"{array.name}: {array.type}" for array in arrays]
    return ", ".join(parts + [f"{static.name}={static.text}" for static in statics])
