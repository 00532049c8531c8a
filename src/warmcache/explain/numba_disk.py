"""Findings about Numba's disk cache."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from warmcache.explain.changes import value_change
from warmcache.explain.findings import Finding, finding
from warmcache.observe.events import Event, Key, Lookup, Value

# Part of an obstacle's text -> the fix that fits it.
_REMEDIES = {
    "closes over": "Call the helper by its global name.",
    "is a jitted function": "Declare that argument as a `types.FunctionType` in a signature, or "
    "call the helper by its global name.",
    "jitclass": "Pass its fields instead of the instance.",
}


def _visits(events: Sequence[Event]) -> Iterator[tuple[Event, Key, Lookup]]:
    for event in events:
        if event.framework == "numba" and event.key and event.lookup:
            yield event, event.key, event.lookup


def stale_entries(events: Sequence[Event], earlier_run: Sequence[Event]) -> Iterator[Finding]:
    """Entries that were loaded although something outside their key had changed."""
    saved = {lookup.key: key for _, key, lookup in _visits(earlier_run) if lookup.written}
    told = set()
    for event, now, lookup in _visits(events):
        then = saved.get(lookup.key)
        if lookup.written:
            saved[lookup.key] = now
        if not (lookup.hit and then):
            continue
        for cause, change, what in _differences(then, now):
            if (now.definition, change) not in told:
                told.add((now.definition, change))
                loaded = f"`{event.function}` was loaded from disk with the old {what} in it"
                yield finding(cause, event, f"{change}, but {loaded}.")


def _differences(then: Key, now: Key) -> Iterator[tuple[str, str, str]]:
    for old, _ in _changed(then.callees, now.callees):
        yield "stale-callee", f"{old.text} was edited", "version"
    for old, new in _changed(then.captured, now.captured):
        yield "stale-global", value_change(old, new), "value"


def _changed(then: Sequence[Value], now: Sequence[Value]) -> Iterator[tuple[Value, Value]]:
    before, after = ({value.name: value for value in values} for values in (then, now))
    for name, old in before.items():
        if after.get(name, old).fingerprint != old.fingerprint:
            yield old, after[name]


def wasted_entries(events: Sequence[Event]) -> Iterator[Finding]:
    """Caching that was asked for, and will do no good."""
    told = set()
    for event, key, lookup in _visits(events):
        for cause, message in _problems(event, lookup):
            subject = cause if cause == "cache-dir-ignored" else (cause, key.definition)
            if subject not in told and not event.eager:
                told.add(subject)
                fix = next((fix for sign, fix in _REMEDIES.items() if sign in message), "")
                yield finding(cause, event, message, event.seconds, fix)


def _problems(event: Event, lookup: Lookup) -> Iterator[tuple[str, str]]:
    name = f"`{event.function}`"
    named, in_use = event.settings.environment_variable, event.settings.in_use
    if named and in_use and not Path(in_use).is_relative_to(named):
        yield (
            "cache-dir-ignored",
            f"`NUMBA_CACHE_DIR` names a directory, but {name} is cached somewhere else. Numba "
            "chose the place when the function was decorated.",
        )
    if lookup.obstacle and not lookup.written:
        yield "uncacheable", f"{name} is never saved: {lookup.obstacle}."
    elif lookup.obstacle:
        yield (
            "unstable-key",
            f"{name} was saved under a key that no other process will use: {lookup.obstacle}, "
            "whose identity is new in every process.",
        )
