"""Find the backup that a learner uploaded, for `lab.restore`."""

from pathlib import Path

from warmcache.course.backup.manifest import DOWNLOAD_NAME, MEMBER
from warmcache.course.content import CourseError


def find_uploads(copy: Path, name: str | None) -> list[Path]:
    """Return the candidates, the best one first. Without a name, that is the newest upload."""
    folders = list(dict.fromkeys([Path.cwd(), copy / "notebooks", copy, copy.parent]))
    if name:
        found = [path for each in folders if (path := each / Path(name).expanduser()).exists()][:1]
    else:  # a browser may add a number to the name, or unpack the zip
        pattern = f"{Path(DOWNLOAD_NAME).stem}*"
        matches = (path for folder in folders for path in folder.glob(pattern))
        found = sorted(filter(_looks_like_a_backup, matches), key=_rank, reverse=True)
    if not found:
        raise CourseError(
            f"There is no {name or DOWNLOAD_NAME} in any of these folders: "
            f"{', '.join(map(str, folders))}. Upload the file to one of them, or give its path."
        )
    return found


def _looks_like_a_backup(path: Path) -> bool:
    return (path.suffix == ".zip" and path.is_file()) or (path / MEMBER).is_file()


def _rank(path: Path) -> tuple[bool, float]:
    """Return a sort key that prefers uploads. A `-saved-` file was written by `lab.download`."""
    return "-saved-" not in path.name, path.stat().st_mtime
