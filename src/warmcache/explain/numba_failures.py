"""Findings about Numba compiles that started but did not finish."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from warmcache.explain.causes import LIBRARIES, finding, fold
from warmcache.explain.numba_disk import obstacle_of
from warmcache.model.events import Event
from warmcache.model.findings import Finding

_SPARE_RESTARTS = 2  # how many restarts make a finding, besides the one that each compile needs


def without_a_place(events: Sequence[Event]) -> list[Finding]:
    found = []
    for event in events:
        if event.failed == "locator":
            reason, fix = obstacle_of(event)
            message = (
                f"`{event.function}` raised `no locator available` for `cache=True`: {reason}."
            )
            told = finding("uncacheable", event, message, fix=fix, lesson=LIBRARIES)
            # The user can provide a cache directory, even for a library's function.
            found.append(
                (
                    event.defined,
                    replace(told, fix=fix) if event.disk.obstacle == "no-place" else told,
                )
            )
    return fold(found)


def restarts(events: Sequence[Event]) -> Iterator[Finding]:
    by_function = defaultdict(list)
    for event in events:
        by_function[event.function, event.defined].append(event)
    for compiles in by_function.values():
        begun = [event for event in compiles if event.failed == "literal"]
        if len(spare := begun[len(compiles) - len(begun) :]) >= _SPARE_RESTARTS:
            message = (
                f"`{spare[0].function}` started the compiler in {len(begun)} calls. With "
                "`numba.literally`, every call from Python starts the compiler before Numba finds "
                "the existing program."
            )
            yield finding("literal-restart", spare[0], message, sum(e.seconds for e in spare))
