"""Describe programs that are compiled ahead of time, with `.lower().compile()`.

The arguments are no longer available during the compile, so we read them during tracing.
"""

import weakref
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import jax
from jax._src import stages

from warmcache.backends.jax import arguments
from warmcache.backends.jax.events import Finished, jax_frames
from warmcache.backends.jax.keys import Request, describe_request
from warmcache.backends.patching import Call
from warmcache.backends.probe import Probe
from warmcache.model.events import Event
from warmcache.values.functions import hashed
from warmcache.values.staleness import Subject

_OF_EVENT = "signature package defined module bulk visit since_earlier"
# `eval_shape` also traces, but it has other frames.
_BY_HAND = {"jit_trace", "jit_lower", "reraise_with_filtered_traceback"}

# The key is a trace, or the result of lowering it. No value keeps a user's object alive.
_describers: weakref.WeakKeyDictionary[Any, Callable[[Finished], None]]
_describers = weakref.WeakKeyDictionary()


def install(probe: Probe) -> None:
    probe.observe(stages.Traced, "__init__", _on_traced)
    probe.observe(stages.Lowered, "__init__", _on_lowered)


def _on_traced(call: Call) -> Iterator[None]:
    yield
    frames = jax_frames()
    if call.error or "jit_trace" not in frames or frames.keys() - _BY_HAND:
        return
    known, jaxpr = frames["jit_trace"].f_locals, call.args[0].jaxpr
    jitted = known["jit_func"]
    request = Request(jitted._fun, jitted._jit_info, known["args"], known["kwargs"])
    traced = arguments.split_arguments(request.options, request.args, request.kwargs).traced
    if len(leaves := jax.tree.leaves(list(traced.values()))) == len(jaxpr.in_avals):
        draft = Finished(Event("jax", "", "", "not compiled", 0.0, ""), frames)
        describe_request(draft, request, jitted._fun, jaxpr, arguments.inputs_of(jaxpr, leaves), "")
        _describers[jaxpr] = _describer(draft)


def _describer(draft: Finished) -> Callable[[Finished], None]:
    assert draft.subject and draft.event.key
    known, key, request = draft.event, draft.event.key, draft.request
    alive = weakref.ref(draft.subject.owner), weakref.ref(draft.subject.function)
    lens, is_cached = draft.subject.lens, draft.subject.is_cached

    def describe(finished: Finished) -> None:
        event, options = finished.event, finished.frames["compile"].f_locals["compiler_options"]
        vars(event).update({name: getattr(known, name) for name in _OF_EVENT.split()})
        # With other compiler options, the user intends to get a different program.
        event.key = replace(key, definition=key.definition + hashed(options)) if options else key
        finished.request, (owner, function) = request, (each() for each in alive)
        if owner is not None and function is not None:
            finished.subject = Subject(owner, function, {}, lens, is_cached)

    return describe


def _on_lowered(call: Call) -> Iterator[None]:
    yield
    frame = jax_frames().get("lower")
    traced = frame and frame.f_locals.get("self")
    if isinstance(traced, stages.Traced) and traced.jaxpr in _describers:
        _describers[call.argument(1, "lowering")] = _describers[traced.jaxpr]


def describe(finished: Finished) -> bool:
    """Describe the compile if it was done ahead of time, and return whether it was."""
    frame = finished.frames.get("compile")
    if describer := frame and _describers.get(frame.f_locals["self"]):
        describer(finished)
    return bool(describer)
