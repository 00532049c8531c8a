"""Remember what this process has compiled in any watch, for as long as it can affect a report."""

import functools
import itertools
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from warmcache.backends.protocol import Backend
from warmcache.backends.registry import BACKENDS
from warmcache.model.capture import Unwatched
from warmcache.model.events import Event, Staleness
from warmcache.model.keys import Value
from warmcache.model.verify_records import NOT_INTERCEPTED, Check
from warmcache.session.import_hook import is_imported
from warmcache.values.captured import Reader
from warmcache.values.fingerprints import Budget
from warmcache.values.functions import identity, name_of
from warmcache.values.staleness import Subject, Tracked

_MOST_EVENTS = 2000
_MOST_VERSIONS = 16

_events: deque[Event] = deque(maxlen=_MOST_EVENTS)
# The key is the event's number. The weak reference removes the item when the function is deleted.
_tracked: dict[int, tuple[Tracked, object]] = {}
# A function -> the values that were compiled in -> the number of the latest event with them.
_versions: dict[int | None, dict[tuple[Value, ...], int]] = defaultdict(dict)


def remember(event: Event, subject: Subject | None) -> None:
    key = event.key
    if not key or not subject or event.eager:
        return
    _events.append(event)
    if key.values:
        with suppress(TypeError):  # this callable does not support weak references
            on_deletion = functools.partial(_forget, event.number, key.identity)
            _tracked[event.number] = (
                Tracked(event, subject),
                weakref.ref(subject.owner, on_deletion),
            )
            versions = _versions[key.identity]
            versions.pop(key.values, None)
            versions[key.values] = event.number
            if len(versions) > _MOST_VERSIONS:
                del versions[next(iter(versions))]


def _forget(number: int, function: int | None, _: object) -> None:
    _tracked.pop(number, None)
    _versions.pop(function, None)


def events_after(number: int) -> list[Event]:
    newest_first = reversed(_events.copy())
    return list(itertools.takewhile(lambda event: event.number > number, newest_first))[::-1]


def latest_versions(function: int | None) -> list[Tracked]:
    """Return the function's latest programs, but only one for each combination of values."""
    numbers = tuple(_versions.get(function, {}).values())
    found = (_tracked.get(number) for number in numbers)
    return [each[0] for each in found if each]


def tracks_others_than(functions: set[int | None]) -> bool:
    return not _versions.keys() <= functions


def events_before(number: int) -> list[Event]:
    return [event for event in _events.copy() if event.number < number]


def tracked() -> list[Tracked]:
    return [each for each, _ in _tracked.copy().values()]


def tracked_for(event: Event) -> Tracked | None:
    return _tracked.get(event.number, (None, None))[0]


def with_changes(check: Check) -> Check:
    """Add what we know about the checked function, and its values that have changed by now."""
    owner = check.owners[0]
    call = check.call
    own = [e for e in _events.copy() if e.key and e.key.identity == owner]
    own = [e for e in own if e.key and e.key.program == check.program] or own
    if own:
        call = replace(own[-1], where=call.where, site=call.site, runs=None, staleness=Staleness())
    helpers = [t for t in tracked() if t.key.identity in check.owners[1:]]
    programs = [tracked_for(event) for event in reversed(own)]
    for each in [*programs, *helpers]:
        if each is None:
            continue
        changes = each.changes({})
        if changes.is_kept:
            return replace(check, call=replace(call, key=each.key, staleness=changes))
    return replace(check, call=call)


def functions_among(values: Iterable[object]) -> dict[int, Subject]:
    """Return the values that are jitted functions with compiled code, by their events' identity."""
    finders = [find for _, find in _load_finders(lambda backend: backend.find_subject)]
    found = (find(value) for value in values if callable(value) for find in finders)
    return {identity(subject.owner): subject for subject in found if subject}


def uncheckable_among(values: Sequence[object]) -> Iterator[Check]:
    """Yield a record for each value that has compiled code whose calls `verify` cannot see."""
    for backend, name_if_uncheckable in _load_finders(lambda backend: backend.find_uncheckable):
        for value in values:
            name = name_if_uncheckable(value)
            if name:
                call = Event(backend.framework, name, "", "memory", 0.0, "")
                yield Check(call, "unchecked", NOT_INTERCEPTED)


def _load_finders(address_of: Callable[[Backend], str]) -> list[tuple[Backend, Any]]:
    """Load one function from each backend whose framework has been imported."""
    finders = []
    for backend in BACKENDS:
        if address_of(backend) and any(map(is_imported, backend.probes)):
            with suppress(ImportError):  # `Hooks` reports that this framework cannot be read
                finders.append((backend, backend.load(address_of(backend))))
    return finders


def unwatched(in_use: dict[int, Subject]) -> Iterator[Unwatched]:
    """Yield the functions that compiled outside any watch, and read a value that can change."""
    firsts = {e.key.identity: e for e in reversed(_events.copy()) if e.key}
    firsts |= {t.key.identity: t.event for t in tracked() if t.key.identity not in firsts}
    for serial, subject in in_use.items():
        first = firsts.get(serial)
        if first is None or first.call.earlier_keys or first.call.since_earlier:
            values = Reader(subject.function, budget=Budget(0, 0)).captured()
            names = tuple(value.name for value in values)
            if names:
                yield Unwatched(name_of(subject.function), names)
