"""Progress and answers as one file. See docs/setup.md for its format."""

import io
import json
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

from warmcache import working_copy
from warmcache.course import CourseError
from warmcache.display.markup import counted
from warmcache.grading.progress import pass_times, record_passes
from warmcache.state import write_whole

VERSION = 1
_MANIFEST = "warmcache.json"
_PATTERNS = ("notebooks/*.ipynb", "notebooks/*.py", "exercises/*/*.py")
# Nothing else is unpacked, so a file from elsewhere cannot write outside the working copy.
_RESTORABLE = re.compile(r"(notebooks|exercises/\w[^/\\:]*)/[^/\\:]+\.(ipynb|py)")


def pack(copy: Path) -> tuple[bytes, str]:
    """The file's contents, and what is in it, in words."""
    passed, shipped = pass_times(), working_copy.shipped_files()
    names = sorted(file.relative_to(copy) for each in _PATTERNS for file in copy.glob(each))
    own = [name for name in names if not working_copy.is_untouched(copy / name, shipped.get(name))]
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(_MANIFEST, json.dumps({"version": VERSION, "passed": passed}, indent=2))
        for name in own:
            archive.write(copy / name, name.as_posix())
    return packed.getvalue(), _summary(len(passed), len(own))


def save(copy: Path, file: Path) -> str:
    packed, summary = pack(copy)
    if file.exists():
        raise CourseError(f"{file} exists already. Name a new file.")
    write_whole(file, packed)
    return f"Saved {summary} in {file}"


def restore(copy: Path, file: Path) -> str:
    """Adds to what is there. Where both have work in one file, the saved one gets a new name."""
    passed, files = _unpack(file)
    shipped, notes = working_copy.shipped_files(), []
    for name, content in files.items():
        target = copy / name
        if target.exists() and not working_copy.is_untouched(target, shipped.get(name)):
            if working_copy.is_untouched(target, content):
                continue
            target = working_copy.name_for_copy(target, "restored", content)
            notes.append(f"You have changed {name} here too, so the saved one is {target.name}.")
        write_whole(target, content)
    if problem := record_passes(passed):
        notes.append(problem)
    reload = "If a lesson is open: File > Reload Notebook from Disk."
    return "\n".join([f"Restored {_summary(len(passed), len(files))}. {reload}", *notes])


def _unpack(file: Path) -> tuple[dict[str, Any], dict[Path, bytes]]:
    not_ours = CourseError(f"{file} is damaged, or was not saved by this course.")
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = json.loads(archive.read(_MANIFEST))
            names = filter(_RESTORABLE.fullmatch, archive.namelist())
            files = {Path(name): archive.read(name) for name in names}
    except FileNotFoundError:
        raise CourseError(f"There is no {file}. Has it been uploaded to that folder?") from None
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError):
        raise not_ours from None
    match manifest:
        case {"version": int(version)} if version > VERSION:
            raise CourseError(f"{file} is from a newer release of the course.")
        case {"version": int(), "passed": dict(passed)}:
            return passed, files
    raise not_ours


def _summary(passes: int, files: int) -> str:
    return f"{counted(passes, 'passed exercise')} and {counted(files, 'changed file')}"
