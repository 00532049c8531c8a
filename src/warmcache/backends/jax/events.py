"""Create an event for each JAX compile or disk load, from the public `jax.monitoring` events."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from types import FrameType
from typing import Any

import jax
from jax import monitoring

from warmcache.backends.patching import Call
from warmcache.backends.probe import Probe, new_event
from warmcache.model.events import Event, Lookup, Phase, Span
from warmcache.values.places import is_ours, stack
from warmcache.values.staleness import Subject

_JAX_FOLDER = os.path.dirname(jax.__file__) + os.sep
_PHASES: dict[str, Phase] = {
    "jaxpr_trace_duration": "tracing",
    "jaxpr_to_mlir_module_duration": "lowering",
    "backend_compile_duration": "compiling",  # JAX also reports this for a disk cache hit
}
_NOTICEABLE = 0.02  # seconds. A shorter trace is recorded only if a compile follows it


@dataclass
class Finished:
    """A finished compile, to which the other probes add details."""

    event: Event
    frames: dict[str, FrameType]
    subject: Subject | None = None
    request: object = None  # describes the call in a way that is the same in every process
    jaxpr: Any = None


class _Underway(threading.local):
    """What we know so far about the compile that is running in this thread."""

    def __init__(self) -> None:
        self.hit = False
        self.lookup: Lookup | None = None
        # The key is the phase and the function's name.
        self.latest: dict[tuple[Phase, str], Span] = {}


underway = _Underway()
details: list[Callable[[Finished], None]] = []


def is_jax(filename: str | None) -> bool:
    return (filename or "").startswith(_JAX_FOLDER)


def plain_name(name: str) -> str:
    if name.startswith("jit(") and name.endswith(")"):
        return name[4:-1]
    return name


def jax_frames() -> dict[str, FrameType]:
    """Return JAX's frames up to the code that called JAX, by function name, innermost first."""
    frames: dict[str, FrameType] = {}
    for frame in stack():
        if is_jax(frame.f_code.co_filename):
            frames.setdefault(frame.f_code.co_name, frame)
        elif not is_ours(frame.f_code.co_filename) and frames:
            break
    return frames


def listen(probe: Probe, register: str, unregister: str, listener: Callable[..., None]) -> None:
    guarded = probe.guarded(listener)

    def remove() -> None:
        with probe.guard:  # this raises if the program removed our listener, so we missed events
            # If JAX has no such function, the listener stays registered but does nothing.
            getattr(monitoring, unregister, lambda _: None)(guarded)

    def register_again(_: Call) -> Iterator[None]:
        yield
        getattr(monitoring, register)(guarded)

    getattr(monitoring, register)(guarded)
    probe.undo.callback(remove)
    if hasattr(monitoring, "clear_event_listeners"):
        probe.observe(monitoring, "clear_event_listeners", register_again)


def install(probe: Probe) -> None:
    def on_event(name: str, **_: Any) -> None:
        if name.endswith("/cache_hits"):
            underway.hit = True

    def on_duration(name: str, seconds: float, **about: Any) -> None:
        if not (phase := _PHASES.get(name.rpartition("/")[2])):
            return
        function = plain_name(about.get("fun_name", "?"))
        span = Span(phase, time.perf_counter() - seconds, seconds, function)
        if phase == "compiling":
            _finish(probe, span)
            return
        underway.latest[phase, function] = span
        if seconds >= _NOTICEABLE:
            probe.note(span)

    underway.latest.clear()
    probe.contribute(probe.beginnings, lambda: underway.latest.clear())
    listen(probe, "register_event_listener", "unregister_event_listener", on_event)
    on = "register_event_duration_secs_listener", "unregister_event_duration_listener"
    listen(probe, *on, on_duration)


def _finish(probe: Probe, last: Span) -> None:
    event = new_event("jax", last.name, "disk" if underway.hit else "compiled", last.started)
    before = (underway.latest.pop((phase, last.name), None) for phase in ("tracing", "lowering"))
    event.spans = _without_seams([*filter(None, before), *event.spans])
    event.seconds = sum(span.seconds for span in event.spans)
    event.started, event.lookup = event.spans[-1].ended - event.seconds, underway.lookup
    underway.hit, underway.lookup, frames = False, None, jax_frames()
    if "__exit__" in frames and frames["__exit__"].f_locals.get("exc_type"):
        if not (event.lookup and event.lookup.existed):
            probe.note(last)
            return
        event.failed = "entry"
    finished = Finished(event, frames)
    for add in details:
        add(finished)
    probe.publish(event, finished.subject)


def _without_seams(spans: list[Span]) -> tuple[Span, ...]:
    """Extend each phase to the start of the next one, if the gap between them is short.

    A short gap is JAX's own work. A longer gap is the caller's work.
    """
    joined = (
        replace(span, seconds=then.started - span.started)
        if 0 < then.started - span.ended < _NOTICEABLE
        else span
        for span, then in pairwise(spans)
    )
    return (*joined, spans[-1])
