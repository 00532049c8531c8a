"""Look for stale values after each test, before its fixtures restore them.

A fixture such as `monkeypatch` undoes a change, so the check at the end of the suite cannot see it.
We read only the functions that the test may have used, so the cost does not grow with the suite.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from warmcache.explain.processes import AFTER_TEST
from warmcache.explain.stale import stale_findings
from warmcache.model.capture import Start
from warmcache.model.events import Event
from warmcache.model.findings import Finding
from warmcache.model.keys import Key
from warmcache.model.verify_records import is_named
from warmcache.session import compiled_programs, recorder


class AfterTests:
    def __init__(self) -> None:
        self._latest_number = 0
        self._reported: set[tuple[int, Finding]] = set()

    def check(
        self, test: str, within_reach: Callable[[], Iterable[object]], is_exempt: bool
    ) -> None:
        """Record a finding for each stale value. `is_exempt` means the marker `no_verify`."""
        recordings = recorder.active()
        if not recordings:  # a worker has no recording until it imports a framework
            return
        with recordings[0].guard:
            events = self._events_with_changes(within_reach)
            for recording in recordings:
                start = recording.capture.start
                unproven = [each for each in events if is_exempt or not _is_verified(each, start)]
                for found in stale_findings(unproven):
                    if (id(recording), found) not in self._reported:
                        self._reported.add((id(recording), found))
                        message = f"{found.message}{AFTER_TEST}{test}."
                        recording.take(replace(found, message=message))

    def _events_with_changes(self, within_reach: Callable[[], Iterable[object]]) -> list[Event]:
        """Return the new events and those of the functions in use, with what has changed by now."""
        new = compiled_programs.events_after(self._latest_number)
        if new:
            self._latest_number = new[-1].number
        events = {event.number: event for event in new}
        in_use = {event.key.identity for event in new if event.key}
        if compiled_programs.tracks_others_than(in_use):
            in_use.update(compiled_programs.functions_among(within_reach()))
        for function in in_use:
            for tracked in compiled_programs.latest_versions(function):
                if tracked.is_cached():
                    events[tracked.event.number] = tracked.event
        seen: dict[int, Key] = {}
        for number, event in events.items():
            program = compiled_programs.tracked_for(event)
            if program:
                events[number] = replace(event, staleness=program.changes(seen))
                program.checked_after_test = time.perf_counter()
        return [events[number] for number in sorted(events)]


def _is_verified(event: Event, start: Start) -> bool:
    """Return whether `verify` checks the function's calls, which is more exact than this check."""
    is_accepted = is_named(event.function, event.module, start.accepted_names)
    return start.verifies and event.can_be_verified and not is_accepted
