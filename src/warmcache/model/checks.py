"""The records that `warmcache verify` adds to a capture."""

from dataclasses import dataclass
from typing import Literal

from warmcache.model.events import Event

Outcome = Literal[
    "same",  # the cached code is the same as the fresh code
    "same-result",  # the code differs, but it gave the same result for this call
    "stale",
    "unconfirmed",  # the code differs, and its results could not be compared
    "unchecked",  # there is no fresh code to compare with
]


@dataclass(frozen=True)
class Check:
    """One call whose cached code was compared with a fresh trace or compile."""

    call: Event  # the function, and the line that called it
    outcome: Outcome
    detail: str = ""  # what differs, or why the call could not be checked
    skipped: int = 0  # how many calls from that line were skipped since its previous check
    owners: tuple[int, ...] = ()  # the identity of the function, and then those of its helpers
    program: int = 0  # the same as in the `Key` of the cached program


@dataclass(frozen=True)
class Skipped:
    """The calls of a function that came after the last check of their line."""

    function: str
    calls: int


@dataclass(frozen=True)
class Verified:
    """The totals of all checks."""

    checked: int
    skipped: int
    unchecked: dict[str, str]  # function -> why some of its calls could not be checked
