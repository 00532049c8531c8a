"""Store which exercises the learner has passed. docs/formats.md describes the file."""

import json
import time
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from warmcache.course.content import CourseError
from warmcache.session.storage import home, make_home, write_whole

VERSION = 1


class _Damaged(CourseError):
    pass


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def progress_file() -> Path:
    return home() / "progress.json"


def pass_times() -> dict[str, str]:
    return dict(_read(progress_file())["passed"])


def passed_exercises() -> set[str]:
    try:
        return set(pass_times())
    except (CourseError, OSError) as error:
        warnings.warn(f"No progress is shown. {error}", stacklevel=2)
        return set()


def record_pass(name: str) -> str | None:
    """Record a pass. This never raises an error, but returns a note if something went wrong."""
    return record_passes({name: now()})


def record_passes(times: Mapping[str, str]) -> str | None:
    path, note = progress_file(), None
    try:
        make_home()
        with FileLock(path.with_suffix(".lock"), timeout=10):
            try:
                progress = _read(path)
            except _Damaged as error:
                kept = path.rename(path.with_name(f"progress.damaged-{time.time_ns()}.json"))
                progress, note = _read(path), f"{error} It is kept as {kept.name}."
            progress["passed"] = progress["passed"] | {**times, **progress["passed"]}
            write_whole(path, f"{json.dumps(progress, indent=2)}\n".encode(), private=True)
    except (CourseError, OSError) as error:
        return f"You passed this exercise, but that result could not be saved. {error}"
    return note


def _read(path: Path) -> dict[str, Any]:
    try:
        progress = json.loads(path.read_bytes())
    except FileNotFoundError:
        return {"version": VERSION, "passed": {}}
    except ValueError:
        progress = None
    match progress:
        case {"version": int(version)} if version > VERSION:
            raise CourseError(f"{path} is from a newer release of the course.")
        case {"version": int(), "passed": dict()}:
            return dict(progress)
    raise _Damaged(f"{path} is damaged.")
