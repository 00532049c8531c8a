"""Hold a report against a limit on compiles, or against causes that must not be found."""

from collections.abc import Collection
from dataclasses import dataclass

from warmcache.explain.changes import why_compiled
from warmcache.model.events import Event
from warmcache.model.findings import UNOBSERVED
from warmcache.model.wording import counted, listed, place
from warmcache.session.report import Report

ANY = "any"
_MOST_EXPLAINED = 10


@dataclass(frozen=True)
class Limit:
    compiles: int
    loads: int | None = None
    eager: bool = True

    def __post_init__(self) -> None:
        for number in (self.compiles, 0 if self.loads is None else self.loads):
            if not isinstance(number, int) or number < 0:
                raise ValueError(f"A limit must be a whole number, 0 or more, and not {number!r}.")

    def _events(self, report: Report) -> list[Event]:
        return [e for e in report.events if self.eager or not e.eager or e.has_callers_code]

    def counted(self, report: Report) -> list[Event]:
        """The events that count as compiles."""
        repeats = _repeated_loads(events := self._events(report))
        return [event for event in events if event.origin == "compiled" or id(event) in repeats]

    def breach(self, report: Report, subject: str) -> str:
        """In words, with the heading on the first line. Empty if the limit is known to be kept."""
        if len(compiles := self.counted(report)) > self.compiles:
            has_loads = any(event.origin == "disk" for event in compiles)
            verb = "compiled, or loaded the same program again," if has_loads else "compiled"
            did = f"{verb} {counted(len(compiles), 'time')}"
            return _explained(
                f"{subject} {did}, and the limit is {self.compiles}.", compiles, report
            )
        loaded = [event for event in self._events(report) if event.origin == "disk"]
        if self.loads is not None and len(loaded) > self.loads:
            did = f"had {counted(len(loaded), 'disk load')}"
            return _explained(f"{subject} {did}, and the limit is {self.loads}.", loaded, report)
        for found in report.findings:
            if found.cause == UNOBSERVED:
                return f"The limit cannot be checked. {found.message} {found.fix}"
        return ""


def forbidden_findings(report: Report, causes: Collection[str]) -> str:
    """In words. What was not observed may hold any cause, so that counts too."""
    found = {each.cause for each in report.findings}
    banned = found if ANY in causes else found & {*causes, UNOBSERVED}
    return f"The report has {', '.join(sorted(banned))}." if causes and banned else ""


def _repeated_loads(events: list[Event]) -> set[int]:
    """With a disk cache, churn costs a trace and a load in place of a compile."""
    prepared, repeats = set(), set()
    for event in events:
        entry = (event.lookup.key, event.lookup.request) if event.lookup else None
        program = event.interpreter, entry or (event.function, event.signature, event.where)
        if event.origin == "disk" and program in prepared:
            repeats.add(id(event))
        prepared.add(program)
    return repeats


def _explained(heading: str, events: list[Event], report: Report) -> str:
    names = listed(f"`{event.function}`" for event in events)
    lines = [f"{heading} That was for {names}."]
    for event in events[:_MOST_EXPLAINED]:
        capture = next(c for c in report.captures if any(each is event for each in c.events))
        earlier = [each for each in capture.before + capture.events if each.number < event.number]
        who = f", in process {event.process}" if capture.is_worker else ""
        call = f"{event.function}({event.signature[:80]})"
        lines.append(f"  {place(event.where)}{who}: {call}: {_why(event, earlier)}")
    if events[_MOST_EXPLAINED:]:
        lines.append("  and more")
    return "\n".join(lines + [f"{f.cause}: {f.message} {f.fix}" for f in report.findings])


def _why(event: Event, earlier: list[Event]) -> str:
    if event.eager and event.framework == "jax" and not event.has_callers_code:
        return "an operation outside jit, which has a program for each shape and dtype"
    if changes := why_compiled(event, earlier):
        return "; ".join(f"{change.text} [{change.cause}]" for change in changes)
    if event.since_earlier:
        return f"it was in use before the block, and now {event.since_earlier}"
    if event.key:
        return (
            f"the first {'load' if event.origin == 'disk' else 'compile'} of this function object"
        )
    if event.framework == "jax" and event.signature != "?":
        return "it was compiled ahead of a call, or for a backward pass"
    return "the cause cannot be told" if event.signature == "?" else "no function keeps this code"
