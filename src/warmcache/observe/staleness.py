"""Remember what was compiled into each program, and tell whether that has changed since."""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from warmcache.observe.captured import (
    Fingerprint,
    callees,
    captured_values,
    fingerprint,
    static_state,
)
from warmcache.observe.events import Event, Value


@dataclass
class Subject:
    """The live objects behind an event."""

    owner: Any  # whose cache holds the program
    function: Any
    statics: Mapping[str, Any] = field(default_factory=dict)
    identify: Fingerprint = fingerprint


class Tracked:
    """Does not keep the owner alive: one that dies is judged at that moment."""

    def __init__(self, event: Event, subject: Subject) -> None:
        self.event, self._identify = event, subject.identify
        self._statics = {name: (value, hash(value)) for name, value in subject.statics.items()}
        self._function = weakref.ref(subject.function)
        self._stand_in = _stand_in(subject)
        self._on_death = weakref.finalize(subject.owner, self._died)
        self._on_death.atexit = False

    def mark(self) -> None:
        if self._on_death.alive and (function := self._function()) is not None:
            self._compare(function)

    def release(self) -> None:
        self._on_death.detach()
        self._stand_in, self._statics = None, {}

    def _died(self) -> None:
        may_have_served_again = self.event.framework != "jax" or self.event.runs > 1
        if self._stand_in and may_have_served_again:
            self._compare(self._stand_in)
        self.release()

    def _compare(self, function: Any) -> None:
        event, key = self.event, self.event.key
        assert key
        try:
            # A static argument whose hash follows its contents misses the cache, as it should.
            same = {
                name: value for name, (value, old) in self._statics.items() if hash(value) == old
            }
            event.mutated = tuple(_changed(key.static_state, static_state(function, same)))
            event.outdated = tuple(
                _changed(key.captured, captured_values(function, self._identify))
            )
            event.outdated_callees = tuple(_changed(key.callees, callees(function)))
        except Exception:  # watching must never break the program
            return


def _stand_in(subject: Subject) -> Any:
    """A function that sees the same variables, and outlives the owner."""
    function = subject.function
    if function is not subject.owner:
        return function
    if isinstance(function, FunctionType):
        return FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    return None


def _changed(then: Sequence[Value], now: Sequence[Value]) -> Iterator[tuple[Value, Value]]:
    current = {value.name: value for value in now}
    for old in then:
        if current.get(old.name, old).fingerprint != old.fingerprint:
            yield old, current[old.name]
