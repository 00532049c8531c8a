"""Store the time, exercise and result of a learner's attempts, but never their code or output."""

import json
import secrets
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from warmcache.course.content import CourseError
from warmcache.session.storage import home, make_home, write_whole

VERSION = 1
MOST_KEPT = 2000
# The verdicts for a learner's first diagnosis of a practice program.
DIAGNOSED, MISDIAGNOSED = "diagnosed", "misdiagnosed"


class Attempt(NamedTuple):
    time: str  # in UTC, so that these sort as text
    exercise: str
    verdict: str
    mistake: str

    @property
    def is_diagnosis(self) -> bool:
        return self.verdict in (DIAGNOSED, MISDIAGNOSED)


@dataclass(frozen=True)
class History:
    # The name of this learner's file in a class's folder. Nobody else can guess it.
    token: str = field(default_factory=lambda: secrets.token_hex(16))
    attempts: Sequence[Attempt] = ()


class _Damaged(CourseError):
    pass


def encoded(attempts: Iterable[Attempt]) -> list[dict[str, str]]:
    return [attempt._asdict() for attempt in attempts]


def decoded(listed: list[Any]) -> list[Attempt]:
    """Decode the result of `encoded`. Anything else raises ValueError, TypeError or KeyError."""
    attempts = [Attempt(*(each[name] for name in Attempt._fields)) for each in listed]
    for attempt in attempts:
        if {*map(type, attempt)} != {str} or not datetime.fromisoformat(attempt.time).tzinfo:
            raise ValueError("not an attempt")
    return attempts


def _file() -> Path:
    return home() / "attempts.json"


def history() -> History:
    try:
        match json.loads(_file().read_bytes()):
            case {"version": int(version)} if version > VERSION:
                raise CourseError(f"{_file()} is from a newer release of the course.")
            case {"version": 1, "token": str(token), "attempts": list(listed)} if token.isalnum():
                return History(token, decoded(listed))
    except FileNotFoundError:
        return History()
    except (ValueError, TypeError, KeyError):
        pass
    raise _Damaged(f"{_file()} is damaged.")


def add(new: Sequence[Attempt] = (), restored: Sequence[Attempt] = ()) -> History:
    """Add attempts to the stored history.

    Attempts in `restored` are added only if they are missing.
    """
    make_home()
    with FileLock(_file().with_suffix(".lock"), timeout=10):
        try:
            old = history()
        except _Damaged:
            _file().rename(_file().with_name(f"attempts.damaged-{time.time_ns()}.json"))
            old = History()
        missing = (Counter(restored) - Counter(old.attempts)).elements()
        attempts = sorted([*old.attempts, *missing, *new], key=lambda each: each.time)
        # An old diagnosis is kept, because a later one would otherwise count as the first.
        attempts[:-MOST_KEPT] = [each for each in attempts[:-MOST_KEPT] if each.is_diagnosis]
        content = {"version": VERSION, "token": old.token, "attempts": encoded(attempts)}
        write_whole(_file(), json.dumps(content).encode(), private=True)
    return History(old.token, attempts)
