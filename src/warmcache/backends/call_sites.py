"""Choose the calls that `verify` checks, and record the results of its checks.

A check is much slower than a warm call. So the more often a line calls a function, the fewer of
those calls are checked.
"""

import os
import time
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

from warmcache.backends.probe import Probe, new_event
from warmcache.model.checks import Check, Outcome, Skipped
from warmcache.values.frames import stack
from warmcache.values.functions import identity
from warmcache.values.places import is_library

# The gap until the next check, as a share of the calls so far. It grows with the cost of a check.
_SMALLEST_GAP, _LARGEST_GAP, _STEPS_FOR_DOUBLING = 0.05, 3, 1000


@dataclass
class Site:
    """The calls of one function from one place in the user's code."""

    function: str
    calls: int = 0
    skipped: int = 0  # since the previous check
    next_check: int = 0


class CallSites:
    def __init__(self, probe: Probe, framework: str) -> None:
        self._probe, self._framework = probe, framework
        self._sites: dict[Hashable, Site] = {}
        self._stale: set[int] = set()  # one finding is enough for a function
        self._process = os.getpid()
        probe.contribute(probe.endings, self._note_skipped)

    def due(self, owner: Any, name: str) -> Site | None:
        """Count the current call, and return its site if the call should be checked."""
        self._forget_the_parents_calls()
        # The callers are included, because one helper's line can serve several parts of a program.
        place = frozenset(
            (code.co_filename, code.co_firstlineno, frame.f_lasti)
            for frame in stack()
            if not is_library((code := frame.f_code).co_filename)
        )
        if (site := self._sites.get(key := (identity(owner), place))) is None:
            site = self._sites[key] = Site(name)
        site.calls += 1
        if site.calls >= site.next_check and key[0] not in self._stale:
            return site
        site.skipped += 1
        return None

    def record(
        self,
        site: Site,
        owners: Sequence[int],
        outcome: Outcome,
        detail: str = "",
        steps: int = 0,
        program: int = 0,
    ) -> None:
        """Record a check. `steps` is a measure of its cost, in operations that were traced."""
        gap = min(max(_SMALLEST_GAP, steps / _STEPS_FOR_DOUBLING), _LARGEST_GAP)
        site.next_check = site.calls + 1 + int(site.calls * gap)
        if outcome == "stale":
            self._stale.add(owners[0])
        call = new_event(self._framework, site.function, "memory", time.perf_counter())
        skipped, site.skipped = site.skipped, 0
        self._probe.note(Check(call, outcome, detail, skipped, tuple(owners), program))

    def _forget_the_parents_calls(self) -> None:
        if self._process != os.getpid():
            self._process, self._sites = os.getpid(), {}

    def _note_skipped(self) -> None:
        self._forget_the_parents_calls()
        totals: Counter[str] = Counter()
        for site in tuple(self._sites.values()):
            totals[site.function] += site.skipped
            site.skipped = 0
        for function, calls in (+totals).items():
            self._probe.note(Skipped(function, calls))
