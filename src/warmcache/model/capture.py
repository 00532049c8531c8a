"""The records that a watched process produces, and the capture that collects them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

from warmcache.model.events import Ability, Event, Phase, Span
from warmcache.model.findings import Finding
from warmcache.model.lookups import AtEnd
from warmcache.model.parts import set_fields
from warmcache.model.verify_records import Accepted, Check, Exempted, Skipped

VERSION = 3


@dataclass(frozen=True)
class Start:
    version: int
    process: int
    parent: int
    interpreter: str
    time: float  # by time.perf_counter, which all processes of a machine share
    is_forked: bool = False  # it was forked, so it has its parent's compiled code
    verifies: bool = False  # it compares cached calls with a fresh trace or compile
    accepted_names: tuple[str, ...] = ()  # the names that were passed to `--skip`


@dataclass(frozen=True)
class Framework:
    """A framework that was imported during the watch. A later record replaces an earlier one."""

    title: str
    version: str
    missing: dict[Ability, str] = field(default_factory=dict)  # what cannot be read, and why
    crashed: tuple[Ability, ...] = ()  # those of `missing` in which our own code raised an error


@dataclass(frozen=True)
class Update:
    number: int
    changes: dict[str, Any]  # new values for the fields of the event with that number


@dataclass(frozen=True)
class Earlier:
    """An event from before this capture, about a function that is still in use."""

    event: Event


@dataclass(frozen=True)
class Unwatched:
    """A function that is in use, and that was compiled when nothing was watching."""

    function: str
    reads: tuple[str, ...]


@dataclass(frozen=True)
class Begun:
    """The start of an import, a compile or a check. Without an `Ended`, it did not finish."""

    phase: Phase | Literal["checking"]
    name: str
    started: float  # by time.perf_counter


@dataclass(frozen=True)
class Ended:
    started: float  # the same as in its `Begun`


@dataclass(frozen=True)
class Checkpoint:
    """Says whether a pool's worker has checked for stale values after its latest task."""

    is_current: bool


@dataclass(frozen=True)
class MissingBytecode:
    """The imported packages whose source Python had to compile, the largest first."""

    packages: tuple[str, ...]
    folders: tuple[str, ...]  # where they are installed. Empty if Python has now saved the bytecode


@dataclass(frozen=True)
class End:
    """The last record. It means that the process has checked for stale values."""

    sources: str
    inputs: str


class Extra:
    """The base class for the records of additional hooks, such as those of the course's grader."""


# What a probe can record, besides events.
Note = Span | Begun | Ended | Check | Skipped | Accepted | Exempted | Extra
Record = (
    Start
    | Framework
    | Event
    | Note
    | Update
    | Earlier
    | Unwatched
    | Finding
    | Checkpoint
    | MissingBytecode
    | End
)


@dataclass
class Capture:
    start: Start
    events: list[Event] = field(default_factory=list)
    failures: list[Event] = field(default_factory=list)  # these produced no program
    spans: list[Span] = field(default_factory=list)  # imports, and work that may have no event
    earlier: dict[int, Event] = field(default_factory=dict)  # the key is the event's number
    frameworks: dict[str, Framework] = field(default_factory=dict)  # the key is the title
    unwatched: list[Unwatched] = field(default_factory=list)
    extras: list[Extra] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    accepted: list[Accepted] = field(default_factory=list)
    exempted: list[Exempted] = field(default_factory=list)
    after_tests: list[Finding] = field(default_factory=list)  # see `session/after_test.py`
    has_checkpoint: bool = False  # the values were checked after the latest task
    bytecode: MissingBytecode | None = None
    end: End | None = None
    is_worker: bool = False
    is_cut_short: bool = False  # it was read from a file that has no `End`
    _numbered: dict[int, Event] = field(default_factory=dict)

    @classmethod
    def of(cls, records: Iterable[Record]) -> "Capture":
        start, *rest = records
        if not (isinstance(start, Start) and start.version <= VERSION):
            raise ValueError(
                f"The first record is not a start record of format version 1 to {VERSION}."
            )
        capture = cls(start)
        for record in rest:
            capture.take(record)
        return capture

    @property
    def before(self) -> list[Event]:
        return [event for _, event in sorted(self.earlier.items())]

    @property
    def lost_abilities(self) -> set[Ability]:
        return {ability for each in self.frameworks.values() for ability in each.missing}

    def take(self, record: Record) -> None:
        match record:
            case Begun() | Ended():  # the most frequent records. Only a file's reader needs them
                pass
            case Event():
                if record.failed:
                    self.failures.append(record)
                else:
                    self.events.append(record)
                self._numbered[record.number], self.has_checkpoint = record, False
            case Span():
                self.spans.append(record)
            case Update(number, changes) if number in self._numbered:
                set_fields(self._numbered[number], changes)
            case Earlier(event):
                self.earlier[event.number] = self._numbered[event.number] = event
            case Framework():
                self.frameworks[record.title] = record
            case Unwatched():
                self.unwatched.append(record)
            case Check():
                self.checks.append(record)
            case Skipped():
                self.skipped.append(record)
            case Accepted():
                self.accepted.append(record)
            case Exempted():
                self.exempted.append(record)
            case Finding():
                self.after_tests.append(record)
            case Checkpoint(is_current):
                self.has_checkpoint = is_current
            case MissingBytecode():
                self.bytecode = record
            case Extra():
                self.extras.append(record)
            case End(sources, inputs):
                self.end = record
                at_end = AtEnd(sources, inputs)
                for event in self.events:
                    if event.lookup:
                        event.lookup.at_end = at_end


@dataclass(frozen=True)
class Unfollowed:
    """A child process that we could not watch, and that may have compiled."""

    process: int | None  # None if we could not follow any child
    reason: str
    xdist_worker: str = ""  # its name, such as "gw0". The process id is then None


@dataclass(frozen=True)
class Unfinished:
    """Work that was still running when its process or the watch ended."""

    process: int
    work: Begun
