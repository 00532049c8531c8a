"""The learner's own copy of the course."""

import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from warmcache.course import ROOT, CourseError, Lesson, exercises, lessons
from warmcache.state import write_whole

MARKER = ".warmcache.json"
DEFAULT_NAME = "my-course"


def create(directory: Path) -> tuple[int, int]:
    """Write the files that are missing. Returns how many were added and how many were kept."""
    if (directory / "notebooks" / "source" / "outline.toml").exists():
        raise CourseError(f"{directory} holds the course itself. Name another directory.")
    added = kept = 0
    for relative, content in shipped_files().items():
        target = directory / relative
        if target.exists() or target.is_symlink():
            kept += 1
            continue
        write_whole(target, content)  # half a file would be kept for ever as the learner's own
        added += 1
    return added, kept


def find(start: Path) -> Path | None:
    """The working copy that `start` is in, or the default one in or above it."""
    for folder in (start, *start.parents):
        for candidate in (folder, folder / DEFAULT_NAME):
            if (candidate / MARKER).is_file():
                return candidate
    return None


def require(start: Path) -> Path:
    if copy := find(start):
        return copy
    raise CourseError(
        "There is no working copy here. Change into one, or make one with `warmcache init DIR`."
    )


def reset(copy: Path, lesson: Lesson) -> list[Path]:
    """Restore a lesson's notebook and exercise files. Returns where the learner's are kept."""
    shipped, kept = shipped_files(), []
    for path in (lesson.notebook, *(exercise.starter for exercise in lesson.exercises)):
        name = path.relative_to(ROOT)
        target = copy / name
        if target.exists() and target.read_bytes() != shipped[name]:
            mine = target.read_bytes()
            kept.append(name_for_copy(target, "mine", mine))
            write_whole(kept[-1], mine)
        write_whole(target, shipped[name])
    return kept


def name_for_copy(path: Path, label: str, content: bytes) -> Path:
    """A name beside `path` that is free, or holds `content` already."""
    names = (path.with_stem(f"{path.stem}-{label}-{number}") for number in count(1))
    return next(name for name in names if not name.exists() or name.read_bytes() == content)


def is_untouched(file: Path, original: bytes | None) -> bool:
    """Running a notebook does not count as touching it."""
    if original is None or file.suffix != ".ipynb":
        return file.read_bytes() == original
    try:
        return _sources(file.read_bytes()) == _sources(original)
    except (ValueError, KeyError, TypeError):  # no notebook any more, but still the learner's
        return file.read_bytes() == original


def _sources(notebook: bytes) -> list[str]:
    sources = ("".join(cell["source"]) for cell in json.loads(notebook)["cells"])
    return [source for source in sources if source]  # JupyterLab adds an empty cell at the end


def shipped_files() -> dict[Path, bytes]:
    return dict(_contents())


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
