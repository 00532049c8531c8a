"""Check a report against a limit on compiles, or against a list of forbidden causes."""

from collections.abc import Collection
from dataclasses import dataclass

from warmcache.explain.changes import why_compiled
from warmcache.explain.unobserved import loss_that_hides
from warmcache.model import causes
from warmcache.model.causes import UNOBSERVED
from warmcache.model.events import PREPARING, Event
from warmcache.model.wording import listed, place
from warmcache.session.watch_result import Report

ANY = "any"
_MOST_EXPLAINED = 10


@dataclass(frozen=True)
class Limit:
    compiles: int
    loads: int | None = None
    eager: bool = True

    def __post_init__(self) -> None:
        numbers = [self.compiles]
        if self.loads is not None:
            numbers.append(self.loads)
        for number in numbers:
            if not isinstance(number, int) or number < 0:
                raise ValueError(f"A limit must be a whole number of 0 or more, not {number!r}.")

    def _events(self, report: Report) -> list[Event]:
        return [e for e in report.events if self.eager or not e.eager or e.call.has_callers_code]

    def counted(self, report: Report) -> list[Event]:
        """Return the events that count as compiles."""
        events = self._events(report)
        repeats = _repeated_loads(events)
        return [event for event in events if event.origin == "compiled" or id(event) in repeats]

    def breach(self, report: Report, subject: str) -> str:
        """Describe how the report exceeds the limit, or return "" if it is within the limit."""
        compiles = self.counted(report)
        if len(compiles) > self.compiles:
            has_loads = any(event.origin == "disk" for event in compiles)
            verb = "compiled or reloaded" if has_loads else "compiled"
            return _explained(f"{subject} {verb}", compiles, self.compiles, report)
        loaded = [event for event in self._events(report) if event.origin == "disk"]
        if self.loads is not None and len(loaded) > self.loads:
            return _explained(f"{subject} used the disk cache to load", loaded, self.loads, report)
        for found in report.findings:
            if found.has_cause(UNOBSERVED):
                return f"The limit cannot be checked. {found.message} {found.fix}"
        for each in report.unfinished:
            if each.work.phase in PREPARING:
                return (
                    f"The limit cannot be checked. The compile of `{each.work.name}` did not end."
                )
        return ""


def forbidden_findings(report: Report, names: Collection[str]) -> str:
    """Describe the findings that have one of the causes, or return "" if there are none.

    An `unobserved` finding counts too, because what was not observed may have any cause. So does a
    failure of the analysis that looks for one of the causes.
    """
    wanted = [cause for cause in causes.ALL.values() if cause.name in names or ANY in names]
    banned = []
    for found in report.findings:
        if not found.has_cause(UNOBSERVED, *wanted):
            continue
        if found.function:
            banned.append(f"{found.cause} in `{found.function}`")
        else:
            banned.append(found.cause)
    if banned:
        return f"The report has {listed(banned)}."
    loss = loss_that_hides(wanted, report.captures)
    if loss:
        return f"`--fail-on` cannot be checked. {loss}"
    return ""


def _repeated_loads(events: list[Event]) -> set[int]:
    """Return the ids of the loads that would be recompiles without a disk cache."""
    prepared = set()
    repeats = set()
    for event in events:
        call = event.function, event.signature, event.where
        program: tuple[object, ...] = event.interpreter, call
        if event.lookup:
            program = event.interpreter, event.lookup.key, event.lookup.request or call
        if event.origin == "disk" and program in prepared:
            repeats.add(id(event))
        prepared.add(program)
    return repeats


def _explained(opening: str, events: list[Event], limit: int, report: Report) -> str:
    names = listed(f"`{event.function}`" for event in events)
    if len(events) == 1:
        times = "once"
    else:
        times = f"{len(events)} times in total"
    lines = [f"{opening} {names} {times}, but the limit is {limit}."]
    for event in events[:_MOST_EXPLAINED]:
        capture = next(c for c in report.captures if any(each is event for each in c.events))
        earlier = [each for each in capture.before + capture.events if each.number < event.number]
        who = ""
        if capture.is_worker:
            who = f", in process {event.process}"
        call = f"{event.function}({event.signature[:80]})"
        lines.append(f"  {place(event.where)}{who}: {call}: {_why(event, earlier)}")
    if len(events) > _MOST_EXPLAINED:
        lines.append("  and more")
    return "\n".join(lines + [f"{f.cause}: {f.message} {f.fix}" for f in report.findings])


def _why(event: Event, earlier: list[Event]) -> str:
    if event.eager and event.framework == "jax" and not event.call.has_callers_code:
        return "an eager operation outside jit, which compiles for each new shape and dtype"
    changes = why_compiled(event, earlier)
    if changes:
        return "; ".join(f"{change.text} [{change.cause.name}]" for change in changes)
    if event.call.since_earlier:
        return f"it was in use before the block, and now {event.call.since_earlier}"
    if event.key:
        work = "load" if event.origin == "disk" else "compile"
        return f"the first {work} of this function object"
    if event.framework == "jax" and event.signature != "?":
        return "it was compiled ahead of time, or for the backward pass of a gradient"
    if event.signature == "?":
        return "the cause could not be determined"
    return "this code does not belong to a function that keeps it in a cache"
