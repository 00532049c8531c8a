"""Read the learners in one file or folder that was handed in."""

import re
from pathlib import Path, PurePosixPath
from typing import IO

from warmcache.course.backup.archive_search import DAMAGE, Backup, Unreadable, find_backups
from warmcache.course.backup.manifest import DOWNLOAD_NAME, MB
from warmcache.course.classroom.learners import Learner, Room


def read_handed_in(source: Path | IO[bytes], name: str) -> Room:
    room = Room()
    for found in find_backups(source):
        where = f"{name}/{found.place}".rstrip("/")
        if isinstance(found, Unreadable):
            room.skipped[where] = found.reason
            continue
        manifest = found.manifest
        room.learners.append(Learner(_learner_name(where), manifest.passed, manifest.attempts))
        # A folder's files have no checksums to compare.
        damaged = found.missing() + ([] if isinstance(source, Path) else _damaged(found))
        if damaged:
            room.notes.append(
                f"{where} is counted, but {damaged[0]} in it is damaged or missing, so it cannot "
                "be restored. Ask for the file again."
            )
    return room


def _damaged(backup: Backup) -> list[str]:
    for name, member in backup.members.items():
        try:
            with member.open() as file:
                while file.read(MB):  # `zipfile` compares the checksum at the end
                    pass
        except DAMAGE:
            return [name]
    return []


def _learner_name(where: str) -> str:
    """Return the path without `.zip`, and without a folder that zipping it again has added."""
    parts = [re.sub(r"(?i)\.zip$", "", part) for part in PurePosixPath(where).parts]
    is_added = len(parts) > 1 and parts[-1] in (parts[-2], Path(DOWNLOAD_NAME).stem)
    return "/".join(parts[:-1] if is_added and ".zip/" in where.lower() else parts)
