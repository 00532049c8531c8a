"""Collect events. All recordings share one set of hooks, which comes off with the last."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from warmcache.observe.captured import captured_values
from warmcache.observe.events import Event
from warmcache.observe.imports import when_imported


class Recording:
    def __init__(self, events: list[Event]) -> None:
        self.events = events
        self.compiled_in: list[tuple[Event, weakref.ref[Any]]] = []

    def mark_outdated(self) -> None:
        """Note in each event which of its compiled-in values have changed by now."""
        for event, reference in self.compiled_in:
            if event.key and (function := reference()) is not None:
                now = {value.name: value for value in captured_values(function)}
                event.outdated = tuple(
                    (old, now[old.name])
                    for old in event.key.captured
                    if now.get(old.name, old).fingerprint != old.fingerprint
                )


_lock = threading.RLock()
_recordings: list[Recording] = []
_hooks = ExitStack()


def _publish(event: Event, function: Any) -> None:
    for recording in tuple(_recordings):
        recording.events.append(event)
        if event.key and event.key.captured:
            recording.compiled_in.append((event, weakref.ref(function)))


def _hook_jax() -> None:
    from warmcache.observe.jax_hooks import JaxHooks

    JaxHooks(_hooks, _publish)


def _hook_numba() -> None:
    from warmcache.observe.numba_hooks import NumbaHooks

    NumbaHooks(_hooks, _publish)


def _hook_cuda() -> None:
    from warmcache.observe.cuda_hooks import watch_ptx_compiles

    watch_ptx_compiles(_hooks, _publish)


@contextmanager
def record(events: list[Event]) -> Iterator[Recording]:
    """Append to `events` what any thread compiles or loads from disk during the block."""
    recording = Recording(events)
    with _lock:
        if not _recordings:
            _hooks.enter_context(when_imported("jax", _hook_jax))
            _hooks.enter_context(when_imported("numba", _hook_numba))
            _hooks.enter_context(when_imported("numba.cuda", _hook_cuda))
        _recordings.append(recording)
    try:
        yield recording
    finally:
        with _lock:
            _recordings.remove(recording)
            if not _recordings:
                _hooks.close()
        recording.mark_outdated()
