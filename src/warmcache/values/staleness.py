"""Remember what was compiled into each program, and detect whether it has changed since."""

import functools
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from types import FunctionType, MethodType
from typing import Any

from warmcache.model.events import Event, Key, changed_values
from warmcache.values.captured import PLAIN, Lens, Reader


@dataclass
class Subject:
    """The Python objects that an event is about."""

    owner: Any  # the object whose cache holds the program
    function: Any
    statics: Mapping[str, Any] = field(default_factory=dict)
    lens: Lens = PLAIN
    is_cached: Callable[[], bool] = lambda: True  # this must keep no object alive


class Tracked:
    """A program whose captured values we check later.

    If its owner is deleted, we check them at that moment, through a stand-in for the function.
    """

    def __init__(
        self, event: Event, subject: Subject, on_death: Callable[["Tracked", Any], None]
    ) -> None:
        assert event.key
        self.event, self.key, self.is_cached = event, event.key, subject.is_cached
        self._lens, self._function = subject.lens, weakref.ref(subject.function)
        self._statics: dict[str, Callable[[], Any]] = {}
        for name, value in subject.statics.items():
            with suppress(TypeError):  # plain data has no weak references
                self._statics[name] = weakref.ref(value)
        self._held = dict(subject.statics)
        self._stand_in = _stand_in(subject)
        weakref.finalize(subject.owner, lambda: on_death(self, self._stand_in)).atexit = False

    def let_go(self, of_statics: bool = True) -> None:
        """Drop the references that keep the user's objects alive."""
        self._stand_in = None
        self._held = {} if of_statics else self._held

    def changes(self, seen: dict[int, Key], stand_in: Any = None) -> dict[str, Any]:
        """Return the changed values, as fields for an event.

        `seen` avoids reading a function again for each of its programs.
        """
        function = self._function() if stand_in is None else stand_in
        if function is None:
            return {}
        read = functools.cache(lambda: Reader(function, self._lens))
        if (now := seen.get(id(function))) is None:
            now = Key("", None, captured=read().captured(), callees=read().callees())
            seen[id(function)] = now
        statics = {name: alive() for name, alive in self._statics.items()} | self._held
        inside = read().static_state(statics) if self.key.static_state else ()
        return {
            "outdated": tuple(changed_values(self.key.captured, now.captured)),
            "outdated_callees": tuple(changed_values(self.key.callees, now.callees)),
            "outgrown": tuple(each.name for each in (*now.values, *inside) if not each.fingerprint),
            "mutated": tuple(changed_values(self.key.static_state, inside)),
        }


def _stand_in(subject: Subject) -> Any:
    """Return a copy of the function that sees the same variables, and can outlive the owner."""
    function = subject.function
    if function is not subject.owner:
        return function
    if isinstance(function, FunctionType):
        parts = function.__code__, function.__globals__, None, function.__defaults__
        return FunctionType(*parts, function.__closure__)
    if isinstance(function, MethodType):
        return MethodType(function.__func__, function.__self__)
    if isinstance(function, functools.partial):
        return functools.partial(function.func, *function.args, **function.keywords)
    if hasattr(function, "__dict__") and not hasattr(function, "__del__"):
        with suppress(TypeError):
            twin = object.__new__(type(function))
            object.__setattr__(twin, "__dict__", vars(function))
            return twin
    return None
