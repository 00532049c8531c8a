"""Unpack a whole backup into a separate folder, or raise an error with a one-line message."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from warmcache.course.backup.archive_search import DAMAGE, FOREIGN, Backup, Unreadable, find_backups
from warmcache.course.backup.manifest import Manifest
from warmcache.course.content import CourseError
from warmcache.report.plain import printable


@dataclass(frozen=True)
class Unpacked:
    name: str  # its name in the working copy
    file: Path | None  # None for an empty folder


def unpack(source: Path, folder: Path) -> tuple[Manifest, list[Unpacked], list[Unreadable]]:
    """Return the backup's manifest and members, and the unreadable contents of `source`."""
    if not (source.is_file() or source.is_dir()):
        raise CourseError(f"There is no file {source}. Has it been uploaded to that folder?")
    backup, members, others = None, [], []
    for found in find_backups(source):
        if isinstance(found, Unreadable):
            others.append(found)
        elif backup:
            places = printable(f"{backup.place} and {found.place}")
            raise CourseError(f"{source} holds several backups: {places}. Restore one of them.")
        else:
            backup = found
            try:
                members = list(_extract(found, folder))
            except DAMAGE:
                raise CourseError(f"{source} is {FOREIGN}.") from None
    if not backup:
        worst = min(others, key=lambda each: not each.place.lower().endswith(".zip"))
        raise CourseError(printable(f"{source / worst.place} is {worst.reason}."))
    if missing := backup.missing():
        raise CourseError(printable(f"{source} is damaged: {missing[0]} is missing from it."))
    return backup.manifest, members, others


def _extract(backup: Backup, folder: Path) -> Iterator[Unpacked]:
    names = backup.manifest.files
    for number, (name, member) in enumerate(backup.members.items()):
        file = folder / str(number)
        with member.open() as source, file.open("wb") as target:
            shutil.copyfileobj(source, target)
        file.chmod(file.stat().st_mode | member.mode & 0o100)  # keep a script executable
        yield Unpacked(names.get(name, name), None if name.endswith("/") else file)
    yield from (Unpacked(names[name], None) for name in names.keys() - backup.members.keys())
