"""Where the waiting went."""

from dataclasses import dataclass
from typing import Literal

from warmcache.model.capture import Capture
from warmcache.model.events import Event, Span

Remedy = Literal[
    "finding",
    "cache",
    "enable-caching",
    "authors",
    "fork",
    "fill-first",
    "typed-containers",
    "disk-cache",
    "threshold",
    "constant",
    "unrolled",
    "export",
]


@dataclass
class Wait:
    span: Span
    capture: Capture
    event: Event | None  # that it was for
    seconds: float = 0.0  # without the spans inside it
    during: str = ""  # the import that it lies in


@dataclass(frozen=True)
class Totals:
    """In seconds. No moment of one process is counted twice, and processes are added up."""

    imports: float = 0.0  # without what was compiled or loaded meanwhile
    tracing: float = 0.0
    lowering: float = 0.0
    compiling: float = 0.0
    loading: float = 0.0
    during_imports: float = 0.0  # of the four before this

    @property
    def seconds(self) -> float:
        return self.imports + self.tracing + self.lowering + self.compiling + self.loading


@dataclass(frozen=True)
class Saving:
    remedy: Remedy
    advice: str
    seconds: float  # at most
    code: str = ""  # the lines that the advice tells the user to paste


@dataclass(frozen=True)
class Cost:
    kind: Literal["import", "function", "eager"]
    package: str  # empty for the user's own code
    name: str  # of the module or the function
    where: str
    seconds: float
    message: str
    savings: tuple[Saving, ...] = ()  # the largest first. They overlap
    was_saved: bool = False  # all that it compiled is on disk now
