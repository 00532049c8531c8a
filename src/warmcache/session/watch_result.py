"""The report, which combines the captures of one block or one run."""

import functools
import os
import signal
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from warmcache.backends.guard import is_from_signal_handler
from warmcache.explain.across_runs import changes_since_earlier_runs
from warmcache.explain.costs import costs, without_advice
from warmcache.explain.phase_times import totals, waits, without_imports
from warmcache.explain.processes import compiled_in_many, diagnose_processes
from warmcache.explain.recompiles import compared_by_jax, second_programs
from warmcache.explain.stale import older_than_helpers, unverified_entries, unverified_settings
from warmcache.explain.suite_parts import suite_parts
from warmcache.explain.unchecked_code import SKIP, SKIP_IN_PYTEST, notes_on_checks, verified
from warmcache.explain.unchecked_values import unchecked_values
from warmcache.explain.unobserved import (
    blind_spots,
    loss_that_hides,
    lost_abilities,
    unfinished_work,
)
from warmcache.explain.verification import verified_findings, without_disproved
from warmcache.model import causes
from warmcache.model.capture import Capture, Unfinished, Unfollowed
from warmcache.model.costs import Cost, SuitePart, Totals, Wait
from warmcache.model.events import Event
from warmcache.model.findings import Finding
from warmcache.model.parts import set_fields
from warmcache.model.refusal import Refusal
from warmcache.report.contents import Contents
from warmcache.report.json_fields import report_fields
from warmcache.report.text import report_text, summary


@dataclass(repr=False)
class Report:
    events: list[Event] = field(default_factory=list)  # from all processes, in order of time
    captures: list[Capture] = field(default_factory=list)
    # These are filled in when the block ends.
    unfollowed: list[Unfollowed] = field(default_factory=list)
    earlier: list[Event] = field(default_factory=list)  # from this program's earlier runs
    unfinished: list[Unfinished] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    span: tuple[float, float] | None = None  # by time.perf_counter
    status: int | None = None  # the program's exit status, as `subprocess` reports it
    verifies: bool = False
    tests_run: int | None = None  # None unless this is the report of a test suite

    @property
    def skip_option(self) -> str:
        if self.tests_run is None:
            return SKIP
        return SKIP_IN_PYTEST

    @property
    def tests(self) -> list[SuitePart]:
        """Return the tests and fixtures that compiled or loaded, the most expensive first."""
        return self._tests(waits(self.captures))

    def _tests(self, waited: list[Wait]) -> list[SuitePart]:
        if self.tests_run is None:
            return []
        return suite_parts(self.events, waited)

    @property
    def findings(self) -> list[Finding]:
        return self._findings([*map(without_imports, self.captures)])

    def _findings(self, shortened: list[Capture]) -> list[Finding]:
        found = self._diagnosed(shortened)
        if self.verifies:
            remaining = [without_imports(without_disproved(each)) for each in self.captures]
            not_disproved = self._diagnosed(remaining)
            found = verified_findings(self.captures, _stale(found), _stale(not_disproved))
        return [*blind_spots(self.captures, self.unfollowed, self.verifies), *found]

    def _diagnosed(self, captures: list[Capture]) -> list[Finding]:
        """Return the findings that need no fresh trace or compile."""
        found = diagnose_processes(captures, self.earlier)
        events = [event for capture in captures for event in capture.events]
        unsure = older_than_helpers(events, self.earlier)
        told = {(each.function, each.where) for each in found if each.is_wrong_answer}
        unsure = [each for each in unsure if (each.function, each.where) not in told]
        return [*unsure, *found]

    @property
    def totals(self) -> Totals:
        return totals(waits(self.captures))

    @property
    def costs(self) -> list[Cost]:
        """Return where the time went, the largest cost first, each with ways to save that time."""
        return self._costs(waits(self.captures), self.findings)

    def _costs(self, waited: list[Wait], findings: list[Finding]) -> list[Cost]:
        found = costs(waited, findings)
        # The checks of `verify` take time too, so its times are no basis for advice.
        if self.verifies:
            return without_advice(found)
        return found

    @property
    def notes(self) -> list[str]:
        """Return remarks that are worth knowing, but are not findings."""
        return self._notes(self.findings)

    def _notes(self, findings: list[Finding]) -> list[str]:
        found = [
            *unfinished_work(self.unfinished, self.captures, self.span),
            *lost_abilities(self.captures, self.verifies),
        ]
        if self.verifies:
            found += notes_on_checks(
                self.captures, self.unfinished, bool(self.status), self.skip_option
            )
        else:
            found += [
                *compiled_in_many(self.captures),
                *second_programs(self.captures, findings),
                *changes_since_earlier_runs(self.events, self.earlier, findings),
                *(note for _, note in unchecked_values(self.captures)),
                *compared_by_jax(self.captures),
                *unverified_entries(self.events, self.earlier),
                *unverified_settings(self.events, self.earlier),
            ]
        return list(dict.fromkeys(found + self.remarks))

    @property
    def ended(self) -> str:
        if self.status is None:
            return ""
        if self.status >= 0:
            return f"The program exited with status {self.status}."
        known = {each.value: each.name for each in signal.Signals}
        return f"The program was ended by {known.get(-self.status, f'signal {-self.status}')}."

    def as_dict(self) -> dict[str, Any]:
        """Return the data that `warmcache run --json` writes."""
        data = report_fields(self._contents(), self.events, self.captures)
        if self.ended:
            data |= {"status": self.status, "ended": self.ended}
        return data

    def as_page(self, program: str) -> str:
        """Return the page that `warmcache run --html` writes."""
        from warmcache.report.page import report_page

        return report_page(self._contents(), program)

    def _contents(self) -> Contents:
        shortened = [*map(without_imports, self.captures)]
        findings = self._findings(shortened)
        waited = waits(self.captures)
        paid = totals(waited), self._costs(waited, findings)
        events = [event for each in shortened for event in each.events]
        if len(self.captures) > 1:
            events.sort(key=lambda event: event.started + event.seconds)
        unchecked = {name for names, _ in unchecked_values(self.captures) for name in names}
        checks = None
        if self.verifies:
            checks = verified(self.captures, self.unfinished)
            unchecked.clear()  # the checks cover those values
        return Contents(
            events,
            findings,
            self._notes(findings),
            waited,
            *paid,
            self.span,
            self.ended,
            has_unfinished=any(each.work.phase != "checking" for each in self.unfinished),
            may_lack_findings=bool(loss_that_hides(causes.ALL.values(), self.captures)),
            unchecked_values=len(unchecked),
            verified=checks,
            tests=self._tests(waited),
        )

    @property
    def summary(self) -> str:
        """Return the line that counts the compiles and findings, and says what was not checked."""
        return summary(self._contents())

    def conclude(self, captures: list[Capture], program: str) -> None:
        """Add the captures of all processes, and compare them with earlier runs of `program`."""
        self.captures = captures
        self.events[:] = [event for capture in captures for event in capture.events]
        if len(captures) > 1:
            self.events.sort(key=lambda event: event.started + event.seconds)
        _look_at_entries_again(self.events)
        if any(event.lookup and not event.eager for event in self.events):
            from warmcache.session.history import History

            try:
                history = History(program)
                ours = {capture.start.interpreter for capture in captures}
                # JAX programs from these same processes say nothing about keys in other processes.
                self.earlier = [
                    event
                    for event in history.load()
                    if event.is_numba or event.interpreter not in ours
                ]
                history.save(self.events)
            except (Refusal, OSError) as error:
                if is_from_signal_handler(error):
                    raise
                self.remarks.append(
                    f"This run could not be compared with earlier runs ({error}). To have it "
                    "compared, set WARMCACHE_HOME to another folder that you can write to."
                )

    def __repr__(self) -> str:
        text = report_text(self._contents())
        if self.status:
            return f"{text}\n\n{self.ended}"
        return text

    def _repr_html_(self) -> str:
        # Import this late, because the user's script may have its own html.py.
        from warmcache.report.html import report_html

        return report_html(self._contents())


def _stale(findings: list[Finding]) -> list[Finding]:
    return [found for found in findings if found.is_wrong_answer]


def _look_at_entries_again(events: list[Event]) -> None:
    """Record which entries exist now.

    Another process may have written one, or JAX may have evicted one because of a size limit.
    """

    @functools.cache
    def names_in(folder: str) -> set[str] | None:
        with suppress(OSError):
            return {name for name in os.listdir(folder) if not name.startswith(".")}
        return None

    for event in events:
        lookup = event.lookup
        if lookup and (event.disk.settings.rank or event.disk.settings.max_bytes >= 0):
            folder, name = os.path.split(lookup.file)
            names = names_in(folder)
            if names is not None:
                if name in names:
                    state = "there"
                elif names:
                    state = "gone"
                else:
                    state = "empty"
                set_fields(lookup, {"afterwards": state})
