"""Record what happens in an answer's forked workers, whose memory is lost when they end."""

import os
import pickle
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from warmcache.model.events import Event, Origin


@dataclass(frozen=True)
class Prepared:
    """A short summary of an event."""

    function: str
    signature: str
    origin: Origin


class ForkLog:
    def __init__(self, file: Path) -> None:
        self._file, self._parent, self._read = file, os.getpid(), 0
        file.write_bytes(b"")

    def note(self, item: object) -> None:
        """Record an item if this is a forked worker. In the parent, do nothing."""
        if os.getpid() != self._parent:
            if isinstance(item, Event):
                item = Prepared(item.function, item.signature, item.origin)
            # A single write, so that items from several workers are not mixed.
            with self._file.open("ab", buffering=0) as file:
                file.write(pickle.dumps(item))

    def news(self) -> Iterator[object]:
        with self._file.open("rb") as file, suppress(EOFError, pickle.UnpicklingError):
            file.seek(self._read)
            while True:
                yield pickle.load(file)
                self._read = file.tell()
