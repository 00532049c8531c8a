"""Write a watched process's records as they happen, so that they survive a crash."""

import os
from collections.abc import Iterator
from contextlib import ExitStack

from warmcache.backends.patching import Call, observe
from warmcache.model.capture import Record
from warmcache.model.encoding import as_line
from warmcache.model.events import Span
from warmcache.session import recorder
from warmcache.session.children import environment as following


class Stream:
    def __init__(
        self, folders: list[str], name: str, replacing: "Stream | None", is_forked: bool
    ) -> None:
        self._folders, self._name, self._process = folders, name, os.getpid()
        self._recording = recorder.Recording([], self._write, is_forked=is_forked)
        recorder.begin(self._recording)
        if replacing:
            recorder.stop(replacing._recording)
        # A forked worker ends with `os._exit`, which skips the exit handlers.
        observe(ExitStack(), os, "_exit", self._before_exit, self._recording.guard)

    def note_import(self, module: str, started: float, seconds: float) -> None:
        """Record an import that happened before this stream started."""
        self._recording.take(Span("imports", started, seconds, module))

    def _write(self, record: Record) -> None:
        if os.getpid() == self._process:
            following.append(self._folders, self._name, as_line(record))

    def _before_exit(self, _: Call) -> Iterator[None]:
        self.end()
        yield

    def end(self) -> None:
        if os.getpid() == self._process:
            recorder.look_for_missed_imports()
            self._recording.check_values()
            self._recording.end()
