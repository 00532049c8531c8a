"""Collect one process's records.

All recordings share the hooks, which are removed after the last.
"""

import itertools
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from warmcache.backends.guard import Guard
from warmcache.backends.protocol import Backend
from warmcache.backends.registry import BACKENDS
from warmcache.model.capture import VERSION, Capture, Earlier, End, Framework, Record, Start, Update
from warmcache.model.events import Event, Staleness
from warmcache.model.keys import Key
from warmcache.model.parts import set_fields
from warmcache.model.verify_records import Check
from warmcache.session import compiled_programs
from warmcache.session.children.environment import RunningTest
from warmcache.session.hooks import Hooks, describe_crash
from warmcache.session.inputs import source_and_input_digests
from warmcache.session.missing_pyc_files import missing_bytecode
from warmcache.values.bytecode import forget_code
from warmcache.values.staleness import Subject, Tracked

_lock = threading.RLock()
_numbers = itertools.count(1)
_recordings: list["Recording"] = []
_hooks: Hooks | None = None
_latest: dict[str, Tracked] = {}  # the key is the function's definition
_TOKEN = os.urandom(6).hex()


def _interpreter() -> str:
    """Return a unique name for this interpreter.

    It needs both parts: a forked child has its parent's token, and a process that calls `exec`
    keeps its id.
    """
    return f"{os.getpid()}-{_TOKEN}"


class Recording:
    """The records of one watch.

    Each event is appended to `events`, and `write` receives each record as it happens.
    """

    def __init__(
        self,
        events: list[Event],
        write: Callable[[Record], None] | None = None,
        in_a_cell: bool = False,
        is_forked: bool = False,
        verifies: bool = False,
        accepted_names: tuple[str, ...] = (),
    ) -> None:
        process = os.getpid(), os.getppid(), _interpreter()
        start = Start(VERSION, *process, time.perf_counter(), is_forked, verifies, accepted_names)
        self.capture = Capture(start, events)
        self._write = write
        self._in_a_cell = in_a_cell
        self._first = next(_numbers)
        # A forked child also checks the code that its parent compiled during the same watch.
        inherited = (
            each._first for each in _recordings if each.capture.start.process != os.getpid()
        )
        self._inherited_from = min(inherited, default=self._first)
        self.guard = Guard(self._note_failure)
        if write:
            write(start)

    def take(self, record: Record) -> None:
        if isinstance(record, Event) and record.key:
            for earlier in self._earlier_by_definition.get(record.key.definition, ()):
                if self._is_related(earlier, record.key):
                    self.take(Earlier(replace(earlier, staleness=Staleness())))
        self.capture.take(record)
        if self._write:
            self._write(record)

    @cached_property
    def _earlier_by_definition(self) -> dict[str, list[Event]]:
        found = defaultdict(list)
        for event in compiled_programs.events_before(self._first):
            if event.key:
                found[event.key.definition].append(event)
        return found

    def _is_related(self, earlier: Event, key: Key) -> bool:
        """Return whether to compare `key` with an event from an earlier block.

        Blocks may be separate tests, so a new function in each is not a mistake. A notebook is one
        program, but running a top-level `def` again is not a mistake there either.
        """
        if earlier.number in self.capture.earlier or not earlier.key:
            return False
        return earlier.key.identity == key.identity or (self._in_a_cell and key.is_local)

    def check_values(self, within_reach: Iterable[object] = ()) -> None:
        """Record which compiled-in values have changed.

        This covers the programs from this block, and the earlier programs that the block may have
        used.
        """
        with self.guard:
            objects = list(within_reach)
            if self.capture.start.verifies:
                for check in compiled_programs.uncheckable_among(objects):
                    self.take(check)
            in_use = compiled_programs.functions_among(objects)
            if in_use:
                for each in compiled_programs.unwatched(in_use):
                    self.take(each)
            used = {*in_use, *(e.key.identity for e in self.capture.events if e.key)}
            seen: dict[int, Key] = {}
            for tracked in compiled_programs.tracked():
                event = tracked.event
                is_used = tracked.key.identity in used
                if event.number > self._first:
                    if not tracked.is_settled():
                        _note_staleness(event, tracked.changes(seen))
                elif (is_used or event.number > self._inherited_from) and tracked.is_cached():
                    changes = tracked.changes(seen)
                    if any(vars(changes).values()):
                        self.take(Earlier(replace(event, staleness=changes)))

    def end(self) -> None:
        with self.guard:
            missing = missing_bytecode(self.capture.spans)
            if missing:
                self.take(missing)
            has_lookups = any(event.lookup and not event.eager for event in self.capture.events)
            if has_lookups:
                self.take(End(*source_and_input_digests()))
            else:
                self.take(End("", ""))

    def _note_failure(self, error: Exception) -> None:
        self.take(
            Framework("this program", "", {"arguments": describe_crash(error)}, ("arguments",))
        )


def _broadcast(record: Record) -> None:
    if isinstance(record, Check) and record.outcome in ("rounded", "unclear", "stale"):
        record = compiled_programs.with_changes(record)
    for recording in tuple(_recordings):
        recording.take(record)


def _publish(event: Event, subject: Subject | None) -> None:
    event.process = os.getpid()
    event.interpreter = _interpreter()
    event.number = next(_numbers)
    event.test = RunningTest.name
    event.test_number = RunningTest.number
    _broadcast(event)
    if not event.failed:
        compiled_programs.remember(event, subject)
        _plan_last_check(event)


def _update(event: Event, changes: dict[str, Any]) -> None:
    set_fields(event, changes)
    _broadcast(Update(event.number, changes))
    if changes.get("runs") in (1, 2):
        _plan_last_check(event)


def _note_staleness(event: Event, staleness: Staleness) -> None:
    if staleness != event.staleness:
        _update(event, dict(vars(staleness)))


def _plan_last_check(event: Event) -> None:
    """Have the program's values checked if its function is deleted before the watch ends."""
    if not _recordings:
        return
    tracked = compiled_programs.tracked_for(event)
    if not tracked:
        return
    if event.runs == 1:  # a program that ran only once gave no stale result
        tracked.deletion_check = None
        return
    tracked.check_at_deletion(_do_last_check)
    # The plain data of an earlier function may have gained a reference to that function by now. A
    # new copy then holds the data weakly, so that a loop that creates models cannot keep them all.
    earlier = _latest.get(tracked.key.definition, tracked)
    _latest[tracked.key.definition] = tracked
    if earlier is not tracked and earlier.deletion_check:
        earlier.check_at_deletion(_do_last_check)


def _do_last_check(tracked: Tracked, copy: Any) -> None:
    if tracked.checked_after_test:  # a fixture may have restored its values before it is deleted
        return
    for recording in _recordings[:1]:  # a slice, because another thread may empty the list
        with recording.guard:
            _note_staleness(tracked.event, tracked.changes({}, copy))


def cancel_last_checks() -> None:
    _latest.clear()
    for tracked in compiled_programs.tracked():
        tracked.deletion_check = None


def begin(recording: Recording, backends: Sequence[Backend] = BACKENDS) -> None:
    """Start a recording. The first one also installs the hooks of `backends`."""
    global _hooks
    with _lock:
        _recordings.append(recording)
        if _hooks is None:
            _hooks = Hooks(backends, _publish, _update, _broadcast)
            _hooks.install()
        else:
            for framework in _hooks.frameworks.values():
                recording.take(framework)
            for notify in _hooks.beginnings:
                notify()
        if recording.capture.start.verifies:
            _hooks.start_verifying(recording.capture.start.accepted_names)


def active() -> list[Recording]:
    """Return the recordings of this process, the outermost first."""
    return [each for each in _recordings if each.capture.start.process == os.getpid()]


def check_hooks() -> None:
    if _hooks:
        _hooks.check()


def stop(recording: Recording) -> None:
    global _hooks
    with _lock:
        check_hooks()
        if _hooks and _recordings == [recording]:
            _hooks.close()
            _hooks = None
            cancel_last_checks()
            forget_code()
        if recording in _recordings:
            _recordings.remove(recording)
        if _hooks and not any(each.capture.start.verifies for each in _recordings):
            _hooks.stop_verifying()


@contextmanager
def record(events: list[Event], backends: Sequence[Backend] = BACKENDS) -> Iterator[Recording]:
    """Append an event to `events` for each compile or load in any thread during the block."""
    recording = Recording(events)
    begin(recording, backends)
    try:
        yield recording
    finally:
        recording.check_values()
        stop(recording)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )
