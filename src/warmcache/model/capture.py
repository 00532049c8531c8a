"""All that was seen in one process: records as they happen, and what they add up to."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from warmcache.model.events import Ability, Event, Span

VERSION = 1


@dataclass(frozen=True)
class Start:
    version: int
    process: int
    parent: int
    interpreter: str
    time: float  # by time.perf_counter, which all processes of a machine share
    is_forked: bool = False  # from the process that started it, and so with its compiled code


@dataclass(frozen=True)
class Framework:
    """One that was imported while watching. A later record replaces an earlier one."""

    title: str
    version: str
    missing: dict[Ability, str] = field(default_factory=dict)  # what cannot be read, and why


@dataclass(frozen=True)
class Update:
    number: int
    changes: dict[str, Any]  # to that event's fields


@dataclass(frozen=True)
class Earlier:
    """An event from before this capture, about a function that is still in use."""

    event: Event


@dataclass(frozen=True)
class Unwatched:
    """A function in use that was compiled when nobody watched."""

    function: str
    reads: tuple[str, ...]


@dataclass(frozen=True)
class End:
    """The values that were compiled in have been checked."""

    sources: str
    inputs: str


Record = Start | Framework | Event | Span | Update | Earlier | Unwatched | End


@dataclass
class Capture:
    start: Start
    events: list[Event] = field(default_factory=list)
    failures: list[Event] = field(default_factory=list)  # they gave no program
    spans: list[Span] = field(default_factory=list)  # imports, and work that may be in no event
    earlier: dict[int, Event] = field(default_factory=dict)  # by number
    frameworks: dict[str, Framework] = field(default_factory=dict)  # by title
    unwatched: list[Unwatched] = field(default_factory=list)
    end: End | None = None
    is_worker: bool = False
    is_cut_short: bool = False  # it was read from a file that has no `End`
    _numbered: dict[int, Event] = field(default_factory=dict)

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Capture":
        start, *rest = records
        if not (isinstance(start, Start) and start.version == VERSION):
            raise ValueError(
                f"The first of these records is not a start record with format version {VERSION}."
            )
        capture = cls(start)
        for record in rest:
            capture.take(record)
        return capture

    @property
    def before(self) -> list[Event]:
        return [event for _, event in sorted(self.earlier.items())]

    def take(self, record: Record) -> None:
        match record:
            case Event():
                (self.failures if record.failed else self.events).append(record)
                self._numbered[record.number] = record
            case Span():
                self.spans.append(record)
            case Update(number, changes) if number in self._numbered:
                vars(self._numbered[number]).update(changes)
            case Earlier(event):
                self.earlier[event.number] = self._numbered[event.number] = event
            case Framework():
                self.frameworks[record.title] = record
            case Unwatched():
                self.unwatched.append(record)
            case End(sources, inputs):
                self.end = record
                for lookup in (event.lookup for event in self.events if event.lookup):
                    lookup.sources, lookup.inputs = sources, inputs


@dataclass(frozen=True)
class Unfollowed:
    """A child process that may have compiled unseen."""

    process: int
    reason: str
