"""Remember what this process has compiled in any watch, for as long as it can affect a report."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from warmcache.backends.registry import BACKENDS
from warmcache.model.capture import Unwatched
from warmcache.model.events import Event
from warmcache.values.captured import Reader
from warmcache.values.fingerprints import Budget
from warmcache.values.functions import identity, name_of
from warmcache.values.staleness import Subject, Tracked

_MOST_EVENTS = 2000

_events: deque[Event] = deque(maxlen=_MOST_EVENTS)
_tracked: dict[int, Tracked] = {}  # the key is the event's number; kept while the function exists
_latest: dict[str, Tracked] = {}  # the key is the function's definition


def remember(
    event: Event, subject: Subject | None, on_death: Callable[[Tracked, Any], None]
) -> None:
    if not (key := event.key) or not subject or event.eager:
        return
    _events.append(event)

    def died(tracked: Tracked, stand_in: Any) -> None:
        _tracked.pop(event.number, None)
        on_death(tracked, stand_in)

    if key.values:
        with suppress(TypeError):  # this callable does not support weak references
            tracked = _tracked[event.number] = Tracked(event, subject, died)
            # A stand-in keeps the function's closure alive, so only the latest function of each
            # definition has one.
            if previous := _latest.get(key.definition):
                previous.let_go(of_statics=False)
            _latest[key.definition] = tracked


def let_go() -> None:
    """Drop all references to the user's objects. This is called when the last watch ends."""
    for tracked in _tracked.copy().values():
        tracked.let_go()
    _latest.clear()


def events_before(number: int) -> list[Event]:
    return [event for event in _events.copy() if event.number < number]


def tracked() -> list[Tracked]:
    return list(_tracked.copy().values())


def functions_among(values: Iterable[object]) -> dict[int, Subject]:
    """Return the values that are jitted functions with compiled code, by their events' identity."""
    found = (backend.compiled(value) for value in values if callable(value) for backend in BACKENDS)
    return {identity(subject.owner): subject for subject in found if subject}


def unwatched(in_use: dict[int, Subject]) -> Iterator[Unwatched]:
    """Yield the functions that compiled outside any watch, and read a value that can change."""
    firsts = {e.key.identity: e for e in reversed(_events.copy()) if e.key}
    firsts |= {t.key.identity: t.event for t in tracked() if t.key.identity not in firsts}
    for serial, subject in in_use.items():
        first = firsts.get(serial)
        if first is None or first.earlier_keys or first.since_earlier:
            values = Reader(subject.function, budget=Budget(0, 0)).captured()
            if names := tuple(value.name for value in values):
                yield Unwatched(name_of(subject.function), names)
