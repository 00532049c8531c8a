"""Send a `Run` out of a grading process.

Its events use the tool's format, and the rest is pickled.
"""

import copyreg
import os
import pickle
from collections.abc import Callable
from pathlib import Path

from warmcache.course.grading.evidence import Run
from warmcache.model.capture import Capture, Record
from warmcache.model.encoding import as_line, from_lines
from warmcache.model.events import Event
from warmcache.session.children.environment import append

_RECORDS, _RESULT = "records", "result"


def clear(folder: Path) -> None:
    for name in (_RECORDS, _RESULT):
        (folder / name).unlink(missing_ok=True)


def writer(folder: Path) -> Callable[[Record], None]:
    process = os.getpid()  # an answer may fork
    return lambda record: (
        append([str(folder)], _RECORDS, as_line(record)) if os.getpid() == process else None
    )


def send(run: Run, folder: Path) -> None:
    with (folder / _RESULT).open("wb") as file:
        pickler = pickle.Pickler(file)
        pickler.dispatch_table = copyreg.dispatch_table | {Event: lambda e: (Event, (e.number,))}
        pickler.dump(run)


def receive(folder: Path) -> Run | None:
    """Return the run that the process sent, or None if it ended before it sent one."""
    if not (folder / _RESULT).exists():
        return None
    capture = Capture.of(from_lines((folder / _RECORDS).read_bytes()))
    events = {event.number: event for event in capture.events}

    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> object:
            found = super().find_class(module, name)
            return events.__getitem__ if found is Event else found  # an event is sent as its number

    with (folder / _RESULT).open("rb") as file:
        run: Run = Unpickler(file).load()
    return run
