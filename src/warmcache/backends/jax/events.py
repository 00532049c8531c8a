"""Create an event for each JAX compile or disk load, from the public `jax.monitoring` events."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from jax import monitoring

from warmcache.backends.jax import internals
from warmcache.backends.jax.arguments import types_text
from warmcache.backends.jax.internals import Frames
from warmcache.backends.patching import Call
from warmcache.backends.probe import Probe, new_event
from warmcache.model.capture import Begun, Ended
from warmcache.model.events import Event, Phase, Span
from warmcache.model.lookups import Lookup
from warmcache.values.places import calling_library
from warmcache.values.staleness import Subject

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
    frames: Frames
    subject: Subject | None = None
    request: str = ""  # describes the call in a way that is the same in every process
    jaxpr: Any = None


class _Underway(threading.local):
    """What we know so far about the compile that is running in this thread."""

    def __init__(self) -> None:
        self.hit = False
        self.lookup: Lookup | None = None
        # The key is the phase and the function's name.
        self.latest: dict[tuple[Phase, str], Span] = {}
        self.depth = 0  # how many phases are running inside each other
        self.started = 0.0  # when the outermost one began


underway = _Underway()
details: list[Callable[[Finished], None]] = []
# Each is called with True before the outermost trace, and with False after it.
around_traces: list[Callable[[bool], None]] = []
_has_reported_a_compile = False


def plain_name(name: str) -> str:
    if name.startswith("jit(") and name.endswith(")"):
        return name[4:-1]
    return name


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

    def on_start(name: str, _: float, **about: Any) -> None:
        phase = _PHASES.get(name.rpartition("/")[2])
        if not phase:
            return
        underway.depth += 1
        if underway.depth == 1:
            underway.started = time.perf_counter()
            probe.note(Begun(phase, plain_name(about.get("fun_name", "?")), underway.started))
            if phase == "tracing":
                for notify in around_traces:
                    notify(True)

    def on_duration(name: str, seconds: float, **about: Any) -> None:
        global _has_reported_a_compile
        phase = _PHASES.get(name.rpartition("/")[2])
        if not phase:
            return
        function = plain_name(about.get("fun_name", "?"))
        span = Span(phase, time.perf_counter() - seconds, seconds, function)
        underway.depth = max(0, underway.depth - 1)
        if not underway.depth:
            probe.note(Ended(underway.started))
            if phase == "tracing":
                for notify in around_traces:
                    notify(False)
        if phase == "compiling":
            _has_reported_a_compile = True
            _finish(probe, span)
            return
        underway.latest[phase, function] = span
        if seconds >= _NOTICEABLE:
            underway.latest[phase, function] = span = replace(span, package=calling_library())
            probe.note(span)

    _check_the_counting(probe)
    underway.latest.clear()
    underway.depth = 0
    probe.contribute(probe.beginnings, lambda: underway.latest.clear())
    listen(probe, "register_event_listener", "unregister_event_listener", on_event)
    on = "register_event_duration_secs_listener", "unregister_event_duration_listener"
    listen(probe, *on, on_duration)
    if hasattr(monitoring, "register_scalar_listener"):
        listen(probe, "register_scalar_listener", "unregister_scalar_listener", on_start)


def _check_the_counting(probe: Probe) -> None:
    """Check that JAX still reports its compiles. Otherwise, we would report "0 compiles"."""
    has_compiled = False

    def on_compile(call: Call) -> Iterator[None]:
        nonlocal has_compiled
        yield
        has_compiled |= not call.error

    def compare() -> None:
        if has_compiled and not _has_reported_a_compile:
            probe.give_up("it compiled a program, but jax.monitoring did not report that")

    if internals.COMPILE.exists:
        probe.observe(*internals.COMPILE.target, on_compile)
        probe.contribute(probe.endings, compare)
    if internals.COMPILE_EVENT.exists or not internals.COMPILE.exists:
        name = internals.COMPILE_EVENT.value
        if _PHASES.get(name.rpartition("/")[2]) != "compiling":
            raise LookupError(f"its event for a compile is now called {name}")


def _finish(probe: Probe, last: Span) -> None:
    is_hit = underway.hit
    lookup = underway.lookup
    underway.hit = False
    underway.lookup = None
    event = new_event("jax", last.name, "disk" if is_hit else "compiled", last.started)
    before = (underway.latest.pop((phase, last.name), None) for phase in ("tracing", "lowering"))
    event.spans = _without_gaps([*(span for span in before if span), *event.spans])
    event.seconds = sum(span.seconds for span in event.spans)
    event.started = event.spans[-1].ended - event.seconds
    event.lookup = lookup
    finished = Finished(event, Frames())
    if finished.frames.is_failing:
        if not (lookup and lookup.existed):
            probe.note(last)
            return
        event.failed = "entry"
    try:
        for add in details:
            add(finished)
    finally:  # the compile counts, even if the program's signal handler interrupts us
        probe.publish(event, finished.subject)


def _without_gaps(spans: list[Span]) -> tuple[Span, ...]:
    """Extend each phase to the start of the next one, if the gap between them is short.

    A short gap is JAX's own work. A longer gap is the caller's work.
    """
    joined = []
    for span, following in pairwise(spans):
        if 0 < following.started - span.ended < _NOTICEABLE:
            span = replace(span, seconds=following.started - span.started)
        joined.append(span)
    return (*joined, spans[-1])


def install_in_serializer(probe: Probe) -> None:
    """Create an event for each load of a serialized executable, which JAX does not report."""

    def on_load(call: Call) -> Iterator[None]:
        start = time.perf_counter()
        yield
        if call.error:
            return
        event = new_event("jax", "?", "disk", start)
        with probe.guard:
            executable = next(part for part in call.result if hasattr(part, "input_avals"))
            event.function = plain_name(executable.name)
            event.signature = types_text(executable.input_avals)
        probe.publish(event, None)

    probe.observe(*internals.LOAD_EXECUTABLE.target, on_load)
