"""`watch()` and its report."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from warmcache.display.report import report_html, report_text
from warmcache.explain.diagnosis import diagnose
from warmcache.explain.findings import Finding
from warmcache.observe.events import Event
from warmcache.observe.recording import record


@dataclass(repr=False)
class Report:
    events: list[Event] = field(default_factory=list)

    @property
    def findings(self) -> list[Finding]:
        return diagnose(self.events)

    def __repr__(self) -> str:
        return report_text(self.events, self.findings)

    def _repr_html_(self) -> str:
        return report_html(self.events, self.findings)


@contextmanager
def watch() -> Iterator[Report]:
    """Record what the block compiles or loads from disk, and explain what was avoidable."""
    report = Report()
    with record(report.events):
        yield report
