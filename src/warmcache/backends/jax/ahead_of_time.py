"""Describe programs that are compiled ahead of time, with `.lower().compile()`.

The arguments are no longer available during the compile, so we read them during tracing.
"""

import weakref
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import jax

from warmcache.backends.jax import arguments, internals
from warmcache.backends.jax.events import Finished
from warmcache.backends.jax.keys import describe_call
from warmcache.backends.patching import Call
from warmcache.backends.probe import Probe
from warmcache.model.events import Event
from warmcache.values.functions import hashed
from warmcache.values.staleness import Subject

# The key is a trace, or the result of lowering it. No value keeps a user's object alive.
_describers: weakref.WeakKeyDictionary[Any, Callable[[Finished, Any], None]]
_describers = weakref.WeakKeyDictionary()


def install(probe: Probe) -> None:
    probe.observe(*internals.TRACED.target, _on_traced)
    probe.observe(*internals.LOWERED.target, _on_lowered)


def _on_traced(call: Call) -> Iterator[None]:
    yield
    frames = internals.Frames()
    if call.error or not (traced_call := frames.call_traced_by_hand()):
        return
    jaxpr, traced = call.args[0].jaxpr, arguments.split_arguments(traced_call).traced
    if len(leaves := jax.tree.leaves(list(traced.values()))) == len(jaxpr.in_avals):
        draft = Finished(Event("jax", "", "", "not compiled", 0.0, ""), frames)
        arrays = arguments.inputs_of(jaxpr, leaves)
        describe_call(draft, traced_call, traced_call.jitted, jaxpr, arrays, "")
        _describers[jaxpr] = _describer(draft)


def _describer(draft: Finished) -> Callable[[Finished, Any], None]:
    assert draft.subject and draft.event.key
    known, key, request = draft.event, draft.event.key, draft.request
    alive = weakref.ref(draft.subject.owner), weakref.ref(draft.subject.function)
    lens, is_cached = draft.subject.lens, draft.subject.is_cached

    def describe(finished: Finished, options: Any) -> None:
        event = finished.event
        event.signature, event.call = known.signature, known.call
        event.package, event.defined, event.module = known.package, known.defined, known.module
        # With other compiler options, the user intends to get a different program.
        event.key = replace(key, definition=key.definition + hashed(options)) if options else key
        finished.request, (owner, function) = request, (each() for each in alive)
        if owner is not None and function is not None:
            finished.subject = Subject(owner, function, lens, is_cached)

    return describe


def _on_lowered(call: Call) -> Iterator[None]:
    yield
    traced = internals.Frames().being_lowered()
    if isinstance(traced, jax.stages.Traced) and traced.jaxpr in _describers:
        _describers[internals.LOWERED.argument(call)] = _describers[traced.jaxpr]


def describe(finished: Finished) -> bool:
    """Describe the compile if it was done ahead of time, and return whether it was."""
    lowered, options = finished.frames.being_compiled()
    if describer := lowered and _describers.get(lowered):
        describer(finished, options)
    return bool(describer)
