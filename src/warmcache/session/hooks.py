"""Install each backend's probes when its framework is imported, and record which ones failed."""

import functools
import importlib
import sys
import traceback
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from warmcache.backends import import_times
from warmcache.backends.patching import Guard
from warmcache.backends.probe import Probe
from warmcache.backends.protocol import Backend
from warmcache.backends.registry import BACKENDS
from warmcache.model.capture import Framework
from warmcache.model.events import Ability, Event, Span
from warmcache.session.import_hook import is_imported, when_imported
from warmcache.values.staleness import Subject


class Hooks:
    """The installed hooks.

    `announce` receives each span, and each framework with the abilities that we could not read from
    it.
    """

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
        # Last, so our own imports are not timed.
        self._undo.callback(import_times.listen(self._note_import))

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
            # Different internals in another version must not break the program.
            except Exception as error:
                said = str(error).partition(" (")[0]  # leave out the path in an ImportError
                self._note(backend, {ability: f"{type(error).__name__}: {said}"})

    def _note_failure(self, backend: Backend, ability: Ability, error: Exception) -> None:
        """Record a failure.

        We leave out the error's message, because it can contain the program's data.
        """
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
