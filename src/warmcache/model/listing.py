"""What a cache directory holds."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO


@dataclass(frozen=True)
class Entry:
    framework: str
    function: str
    file: str  # relative to the directory
    bytes: int
    detail: str = ""
    damage: str = ""
    usable: bool | None = None  # by this Python on this machine; None if that cannot be told
    why: str = ""  # for the last two


@dataclass
class Listing:
    entries: list[Entry] = field(default_factory=list)
    unsafe: dict[str, str] = field(default_factory=dict)  # path -> why
    unreadable: list[str] = field(default_factory=list)  # folders
    linked: list[str] = field(default_factory=list)  # folders that are links, and were not entered


def size_of(file: Path) -> int:
    return file.stat().st_size if file.is_file() else 0


def open_entry(file: Path) -> BinaryIO:
    if not file.is_file():  # a pipe would block for ever
        raise OSError("it is missing, or is not a regular file")
    return file.open("rb")
