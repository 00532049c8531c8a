"""Hook into JAX, and turn each compile or disk load into an event."""

import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from jax import monitoring
from jax._src import pjit

from warmcache.observe.events import COUNTED_RUNS, Event, Lookup
from warmcache.observe.jax_calls import Call, current_call, jax_frames, plain_name
from warmcache.observe.jax_disk import disk_settings, start_lookup
from warmcache.observe.patching import patch
from warmcache.observe.places import users_line

_STAGES = ("jaxpr_trace_duration", "jaxpr_to_mlir_module_duration")


class ComeBack:
    """Stands in for an unfinished profiler, for which JAX sends the next call through Python too.

    Otherwise a warm call is dispatched in C++, where nothing can count it.
    """

    def is_enabled(self) -> bool:
        return True

    def is_fdo_consumed(self) -> bool:
        return False


class _Underway(threading.local):
    """What is known so far about the compile in this thread."""

    def __init__(self) -> None:
        self.function = ""
        self.seconds = 0.0
        self.lookup: Lookup | None = None
        self.event: Event | None = None


class JaxHooks:
    def __init__(self, undo: ExitStack, publish: Callable[[Event, Any], None]) -> None:
        self._publish = publish
        self._underway = _Underway()
        self._programs: weakref.WeakKeyDictionary[Any, Event] = weakref.WeakKeyDictionary()
        self._launch = pjit._pjit_call_impl_python
        patch(undo, pjit, "_pjit_call_impl_python", self._count_run)
        monitoring.register_event_listener(self._on_event)
        undo.callback(monitoring.unregister_event_listener, self._on_event)
        monitoring.register_event_duration_secs_listener(self._on_duration)
        undo.callback(monitoring.unregister_event_duration_listener, self._on_duration)

    def _count_run(self, *args: Any, **params: Any) -> Any:
        self._underway.event = None
        results, program, profiler, constants = self._launch(*args, **params)
        if self._underway.event:
            self._programs[program] = self._underway.event
        event = self._programs.get(program)
        if event and event.runs < COUNTED_RUNS:
            event.runs += 1
            if event.runs < COUNTED_RUNS:
                profiler = profiler or ComeBack()
        return results, program, profiler, constants

    def _on_event(self, event: str, **_: Any) -> None:
        lookup = self._underway.lookup
        if event.endswith("/compile_requests_use_cache"):
            self._underway.lookup = start_lookup(jax_frames()["compile_or_get_cached"])
        elif lookup and event.endswith("/cache_hits"):
            lookup.hit = True
        elif lookup and event.endswith("/cache_misses"):  # despite its name: an entry is written
            lookup.written = True

    def _on_duration(self, event: str, duration_secs: float, **details: Any) -> None:
        finished = event.endswith("/backend_compile_duration")  # a disk hit reports this too
        if not (finished or event.endswith(_STAGES)):
            return
        underway, function = self._underway, plain_name(details["fun_name"])
        if function != underway.function or event.endswith(_STAGES[0]):
            underway.function, underway.seconds = function, 0.0
        underway.seconds += duration_secs
        if finished:
            seconds, lookup = underway.seconds, underway.lookup
            underway.seconds, underway.lookup = 0.0, None
            self._finish(function, seconds, lookup)

    def _finish(self, function: str, seconds: float, lookup: Lookup | None) -> None:
        frames = jax_frames()
        if frames["__exit__"].f_locals["exc_type"]:  # the compile failed
            return
        try:
            call = current_call(frames)
        except Exception as error:  # watching must never break the program
            call = Call(f"unreadable: {error!r}")
        if lookup and not lookup.hit and call.function is not None:
            lookup.program = call.jaxpr.pretty_print(use_color=False)
        where, source = users_line()
        self._underway.event = Event(
            framework="jax",
            function=function,
            signature=call.signature,
            origin="disk" if lookup and lookup.hit else "compiled",
            seconds=seconds,
            where=where,
            source=source,
            eager=call.eager,
            key=call.key,
            settings=disk_settings(),
            lookup=lookup,
        )
        self._publish(self._underway.event, call.function)
