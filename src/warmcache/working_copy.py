"""The learner's own copy of the course."""

import json
from collections.abc import Iterator
from pathlib import Path

from warmcache.course import ROOT, CourseError, exercises, lessons

MARKER = ".warmcache.json"
DEFAULT_NAME = "my-course"


def create(directory: Path) -> tuple[int, int]:
    """Write the files that are missing. Returns how many were added and how many were kept."""
    if (directory / "notebooks" / "source" / "outline.toml").exists():
        raise CourseError(f"{directory} holds the course itself. Name another directory.")
    added = kept = 0
    for relative, content in _contents():
        target = directory / relative
        if target.exists() or target.is_symlink():
            kept += 1
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        # Half a file would be kept for ever as the learner's own.
        unfinished = target.with_name(f".{target.name}.unfinished")
        unfinished.write_bytes(content)
        unfinished.replace(target)
        added += 1
    return added, kept


def find(start: Path) -> Path | None:
    """The working copy that `start` is in, or the default one in or above it."""
    for folder in (start, *start.parents):
        for candidate in (folder, folder / DEFAULT_NAME):
            if (candidate / MARKER).is_file():
                return candidate
    return None


def _contents() -> Iterator[tuple[Path, bytes]]:
    yield Path(MARKER), json.dumps({"version": 1}).encode()
    copied = sorted((ROOT / "notebooks" / "images").glob("*.svg"))
    copied += sorted((ROOT / "notebooks" / "recorded").glob("*.*"))
    copied += sorted((ROOT / "notebooks" / "race").glob("*.py"))
    for lesson in lessons():
        yield lesson.notebook.relative_to(ROOT), _without_outputs(lesson.notebook)
        copied.append(lesson.solved_notebook)
    for exercise in exercises():
        copied += [exercise.starter, exercise.solution, *sorted(exercise.folder.glob("*.md"))]
    for path in copied:
        yield path.relative_to(ROOT), path.read_bytes()


def _without_outputs(path: Path) -> bytes:
    """Saved outputs would spoil the predictions."""
    notebook = json.loads(path.read_bytes())  # importing nbformat takes seconds
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return f"{json.dumps(notebook, indent=1, ensure_ascii=False)}\n".encode()
