"""Put each backend's probes in once its framework is imported, and know which of them failed."""

import functools
import importlib
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from warmcache.backends import import_times
from warmcache.backends.imports import is_imported, when_imported
from warmcache.backends.patching import Guard
from warmcache.backends.probe import Probe
from warmcache.backends.protocol import Backend
from warmcache.backends.registry import BACKENDS
from warmcache.model.capture import Framework
from warmcache.model.events import Ability, Event, Span
from warmcache.values.staleness import Subject


class Hooks:
    """`announce` is told of spans, of each framework, and of what turns out unreadable in one."""

    def __init__(
        self,
        publish: Callable[[Event, Subject | None], None],
        update: Callable[[Event, dict[str, Any]], None],
        announce: Callable[[Framework | Span], None],
    ) -> None:
        self._publish, self._update, self._announce = publish, update, announce
        self._undo, self._hooked = ExitStack(), set[str]()
        self.frameworks: dict[str, Framework] = {}
        self.beginnings: list[Callable[[], None]] = []
        for backend in BACKENDS:
            for module in backend.probes:
                hook = functools.partial(self._hook, backend, module)
                self._undo.callback(when_imported(module, hook))
        self._undo.callback(import_times.listen(self._note_import))  # last, so as not to time ours

    def close(self) -> None:
        self._undo.close()

    def _note_import(self, module: str, started: float, seconds: float) -> None:
        self._announce(Span("imports", started, seconds, module))

    def look_for_missed_imports(self) -> None:
        for backend in BACKENDS:
            if any(is_imported(each) and each not in self._hooked for each in backend.probes):
                self._note(
                    backend, {"counts": "another import hook loaded it without warmcache noticing"}
                )

    def _hook(self, backend: Backend, module: str) -> None:
        self._hooked.add(module)
        self._note(backend, {})
        for ability, address in backend.probes[module]:
            file, _, function = address.partition(":")
            guard = Guard(functools.partial(self._note_failure, backend, ability))
            try:
                with ExitStack() as undo:
                    code = importlib.import_module(f"{backend.name}.{file}")
                    probe = Probe(
                        undo, guard, self._publish, self._update, self._announce, self.beginnings
                    )
                    getattr(code, function)(probe)
                    self._undo.enter_context(undo.pop_all())
            except Exception as error:  # another version's internals must not break the program
                said = str(error).partition(" (")[0]  # without the path of an ImportError
                self._note(backend, {ability: f"{type(error).__name__}: {said}"})

    def _note_failure(self, backend: Backend, ability: Ability, error: Exception) -> None:
        """Without the error's message, which can hold the program's data."""
        *_, (frame, _line) = traceback.walk_tb(error.__traceback__)
        self._note(backend, {ability: f"{type(error).__name__} in {frame.f_code.co_name}"})

    def _note(self, backend: Backend, missing: dict[Ability, str]) -> None:
        package = next(iter(backend.probes)).partition(".")[0]
        version = getattr(sys.modules.get(package), "__version__", "")
        known = self.frameworks.get(backend.title)
        framework = Framework(
            backend.title, str(version), missing | (known.missing if known else {})
        )
        if framework != known:
            self.frameworks[backend.title] = framework
            self._announce(framework)
