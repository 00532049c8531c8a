"""Hook into Numba, and turn each compile or disk load into an event."""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numba
from numba.core import sigutils
from numba.core.caching import IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher

from warmcache.observe.events import DiskSettings, Event, Lookup
from warmcache.observe.numba_keys import disk_lookup, memory_key, obstacle, signature_text
from warmcache.observe.patching import patch
from warmcache.observe.places import is_library, is_ours, users_line

_NUMBA = Path(numba.__file__).parent


@dataclass
class _Compile:
    dispatcher: Any
    lookup: Lookup | None = None
    published_seconds: float = 0.0  # of the compiles inside it that are events of their own


class _Underway(threading.local):
    def __init__(self) -> None:
        self.stack: list[_Compile] = []


class NumbaHooks:
    """Numba's own compile event misses disk hits, so this wraps the method that covers both."""

    def __init__(self, undo: ExitStack, publish: Callable[[Event, Any], None]) -> None:
        self._publish, self._underway = publish, _Underway()
        self._compile = Dispatcher.compile
        load, save = IndexDataCacheFile.load, IndexDataCacheFile.save

        def observed_compile(dispatcher: Any, sig: Any) -> Any:
            with global_compiler_lock:  # or two threads could both take one compile for theirs
                return self._observe(dispatcher, sig, _called_for_arguments())

        def observed_load(file: Any, key: Any) -> Any:
            data = load(file, key)
            if underway := self._owner_of(file):
                underway.lookup = disk_lookup(file, key, hit=data is not None)
            return data

        def observed_save(file: Any, key: Any, data: Any) -> None:
            save(file, key, data)
            if (underway := self._owner_of(file)) and underway.lookup:
                underway.lookup.written = True

        patch(undo, Dispatcher, "compile", observed_compile)
        patch(undo, IndexDataCacheFile, "load", observed_load)
        patch(undo, IndexDataCacheFile, "save", observed_save)

    def _owner_of(self, file: Any) -> _Compile | None:
        for underway in self._underway.stack[-1:]:
            if getattr(underway.dispatcher._cache, "_cache_file", None) is file:
                return underway
        return None

    def _observe(self, dispatcher: Any, sig: Any, for_a_call: bool) -> Any:
        stack, types = self._underway.stack, tuple(sigutils.normalize_signature(sig)[0])
        # A library's functions that are compiled on the way count towards the one that needs them.
        inside_another = stack and is_library(dispatcher.py_func.__code__.co_filename)
        if inside_another or types in dispatcher.overloads:
            return self._compile(dispatcher, sig)
        underway, start = _Compile(dispatcher), time.perf_counter()
        stack.append(underway)
        try:
            entry_point = self._compile(dispatcher, sig)
        finally:
            stack.pop()
        seconds = time.perf_counter() - start
        if stack:
            stack[-1].published_seconds += seconds
        event = _event(underway, types, seconds - underway.published_seconds, for_a_call)
        self._publish(event, dispatcher)
        return entry_point


def _called_for_arguments() -> bool:
    frame = sys._getframe(1)
    while frame.f_back and is_ours(frame.f_code.co_filename):
        frame = frame.f_back
    return frame.f_code.co_name == "_compile_for_args"


def is_numbas(dispatcher: Any) -> bool:
    return Path(dispatcher.py_func.__code__.co_filename).is_relative_to(_NUMBA)


def _event(done: _Compile, types: tuple[Any, ...], seconds: float, for_a_call: bool) -> Event:
    dispatcher, lookup = done.dispatcher, done.lookup
    where, source = users_line()
    event = Event(
        framework="numba",
        function=dispatcher.py_func.__name__,
        signature=signature_text(types),
        origin="disk" if lookup and lookup.hit else "compiled",
        seconds=seconds,
        where=where,
        source=source,
        eager=is_numbas(dispatcher),
        for_a_call=for_a_call,
        settings=DiskSettings(
            enabled=lookup is not None,
            environment_variable=os.environ.get("NUMBA_CACHE_DIR"),
            in_use=dispatcher.stats.cache_path,
        ),
        lookup=lookup,
    )
    try:
        event.key = memory_key(dispatcher, types)
        if lookup and not lookup.hit:
            lookup.obstacle = obstacle(dispatcher, types, lookup.written)
    except Exception as error:  # watching must never break the program
        event.signature = f"unreadable: {error!r}"
    return event
