"""The interface that a backend's hooks use to observe calls and to create events."""

import functools
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, ParamSpec

from warmcache.backends.guard import Guard
from warmcache.backends.patching import Call, Observer, observe, patch
from warmcache.model.capture import Note
from warmcache.model.events import CallSite, Event, Origin, Span
from warmcache.values.functions import layers, own_code
from warmcache.values.places import (
    CELL_FILE,
    FRAMEWORKS,
    NOWHERE,
    is_library,
    package_of,
    place_of,
    source_file,
    users_call,
)
from warmcache.values.redaction import quotable_lines_of
from warmcache.values.staleness import Subject

P = ParamSpec("P")


class _Pause(threading.local):
    is_on = False


_pause = _Pause()


@contextmanager
def paused() -> Iterator[None]:
    """Turn all hooks off in this thread, so that the work of `verify` is not recorded."""
    was_on = _pause.is_on
    try:
        _pause.is_on = True
        yield
    finally:
        _pause.is_on = was_on


@dataclass(frozen=True)
class Probe:
    """The interface for one ability of one framework.

    An error inside `guard` disables only that ability.
    """

    undo: ExitStack
    guard: Guard
    publish: Callable[[Event, Subject | None], None]
    update: Callable[[Event, dict[str, Any]], None]
    note: Callable[[Note], None]  # records something that may not belong to any event
    give_up: Callable[[str], None]  # records why the ability does not work
    beginnings: list[Callable[[], None]]  # each is called when a watch begins inside another watch
    endings: list[Callable[[], None]]  # each is called before a watch ends
    accepted_names: tuple[str, ...] = ()  # the functions and packages that `verify` must not check

    def observe(self, owner: Any, name: str, observer: Observer) -> None:
        def unless_paused(call: Call) -> Iterator[None]:
            if _pause.is_on:
                return iter(())
            return observer(call)

        observe(self.undo, owner, name, unless_paused, self.guard)

    def precede(self, owner: Any, name: str, function: Callable[..., None]) -> None:
        """Call `function` before each call of `owner.name`, with the same arguments.

        This takes less time than `observe`.
        """
        original = getattr(owner, name)
        guarded = self.guarded(function)

        @functools.wraps(original)
        def preceded(*args: Any, **kwargs: Any) -> Any:
            guarded(*args, **kwargs)
            return original(*args, **kwargs)

        patch(self.undo, owner, name, preceded)

    def guarded(self, function: Callable[P, None]) -> Callable[P, None]:
        """Wrap `function` so that it runs under the guard, and only while the probe exists."""
        functions = [function]
        self.undo.callback(functions.clear)

        def call(*args: P.args, **kwargs: P.kwargs) -> None:
            if _pause.is_on:
                return
            for each in functions:
                try:  # this runs very often, and is much cheaper than `with self.guard`
                    each(*args, **kwargs)
                except Exception as error:
                    if not self.guard.handles(error):
                        raise

        return call

    def contribute(self, to: list[Any], function: Callable[..., None]) -> None:
        """Add `function` to another probe's list of callbacks, until this probe is removed."""
        guarded = self.guarded(function)
        to.append(guarded)
        self.undo.callback(to.remove, guarded)


def new_event(framework: str, function: str, origin: Origin, started: float) -> Event:
    """Create an event that ends now, at the user's current line. The caller adds the signature."""
    seconds = time.perf_counter() - started
    event = Event(framework, function, "?", origin, seconds, NOWHERE, started=started)
    event.spans = (Span("loading" if origin == "disk" else "compiling", started, seconds),)
    frame, called = users_call()
    source = caller = ""
    if frame:
        code = frame.f_code
        event.where = place_of(code.co_filename, frame.f_lineno)
        lines = quotable_lines_of(code.co_filename)
        source = "".join(lines[frame.f_lineno - 1 : frame.f_lineno])
        if not code.co_name.startswith("<"):
            caller = code.co_name
    entry = ""
    if called:
        entry = f"{called.f_globals.get('__name__')}:{called.f_code.co_qualname}"
    event.site = CallSite(source, caller, entry)
    return event


def note_owner(event: Event, function: Any) -> None:
    """Record in the event where the function is defined, and which package it belongs to."""
    code = own_code(function)
    if code:
        event.defined = place_of(code.co_filename, code.co_firstlineno)
        layer, *_ = [each for each in layers(function) if each.__code__ is code]
        event.module = str(layer.__globals__.get("__name__", ""))
        event.scope = code.co_qualname.rpartition(".")[0]
        if is_library(code.co_filename):
            event.package = event.module.partition(".")[0]
        elif library := generating_library(layer):
            event.package = library
            event.is_generated = True
        elif event.where == NOWHERE:  # for example, a pool called the function directly
            event.where = event.defined


def generating_library(function: Any) -> str:
    """Return the library that wrote the function's source at run time, or "" if none did."""
    file = function.__code__.co_filename
    if CELL_FILE.search(file) or (file.endswith(".py") and os.access(file, os.F_OK)):
        return ""
    name = str(function.__globals__.get("__name__"))
    if (
        name in sys.modules and name != "builtins"
    ):  # it uses the globals of the module that wrote it
        is_a_librarys = is_library(source_file(vars(sys.modules[name])))
        package = ""
        if is_a_librarys:
            package = name.partition(".")[0]
    else:
        _, called = users_call()
        package = ""
        if called:
            package = package_of(called)
    if package in FRAMEWORKS:
        return ""
    return package
