"""The files that a working copy starts with, and the edition of each that a copy received."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from warmcache.course.content import PRACTICE, ROOT, CourseError, exercises, lessons
from warmcache.session.storage import write_whole

MARKER = ".warmcache.json"
VERSION = 2
# Version 1 of the marker listed no editions. This file has those of the release that wrote it.
_VERSION_1_EDITIONS = Path(__file__).with_name("version_1_editions.json")
_PAGES = ("troubleshooting.md", "deploy.md")  # the pages of the manual that the lessons link to
_LINK_TO_A_PAGE = re.compile(r"\[([^\]]+)\]\((\w+\.md)(?:#[\w-]+)?\)")


class Edition(NamedTuple):
    """Two digests of a file."""

    text: str  # covers only the editable text, so running a notebook does not change it
    whole: str


def edition(name: str, content: bytes) -> Edition:
    text = content
    if name.endswith(".ipynb"):
        # It is no longer a notebook, so it was edited.
        with suppress(ValueError, KeyError, TypeError):
            sources = ("".join(cell["source"]) for cell in json.loads(content)["cells"])
            # JupyterLab adds an empty cell at the end.
            text = json.dumps([source for source in sources if source]).encode()
    return Edition(*(hashlib.sha256(each).hexdigest()[:16] for each in (text, content)))


def editions_in(fields: Any) -> dict[str, Edition]:
    """Decode editions from JSON data. Other data raises ValueError, TypeError or AttributeError."""
    return {name: Edition(*map(str, pair)) for name, pair in fields.items()}


def version_1_editions() -> dict[str, Edition]:
    return editions_in(json.loads(_VERSION_1_EDITIONS.read_bytes()))


def _marker(copy: Path) -> dict[str, Any]:
    with suppress(FileNotFoundError, ValueError, TypeError):
        return dict(json.loads((copy / MARKER).read_bytes()))
    return {}


def given_editions(copy: Path) -> dict[str, Edition]:
    """Return the editions that the copy received.

    If the marker is damaged, more files count as edited, so no work is lost.
    """
    with suppress(KeyError, ValueError, TypeError, AttributeError):
        return editions_in(_marker(copy)["given"])
    return version_1_editions()


def require_known_version(copy: Path) -> None:
    version = _marker(copy).get("version")
    if isinstance(version, int) and version > VERSION:
        raise CourseError(f"{copy} was made by a newer release of the course.")


def note_editions(copy: Path, editions: Mapping[str, Edition]) -> None:
    given = given_editions(copy) | dict(editions)
    write_whole(copy / MARKER, json.dumps({"version": VERSION, "given": given}).encode())


class Originals:
    """Compares a copy's files with the files that the course put there. Their names use `/`."""

    def __init__(self, copy: Path) -> None:
        self._copy = copy
        self.contents = dict(_contents())
        self.given = given_editions(copy)
        self.newest = {name: edition(name, content) for name, content in self.contents.items()}

    def is_untouched(self, name: str) -> bool:
        known = {each[name].text for each in (self.given, self.newest) if name in each}
        file = self._copy / name
        if not known or file.is_symlink() or not file.is_file():
            return False
        return edition(name, file.read_bytes()).text in known

    def outdated(self) -> list[str]:
        """Return the files that both the learner and the course have changed."""
        return [
            name
            for name, newest in self.newest.items()
            if (name not in self.given or self.given[name].text != newest.text)
            and (self._copy / name).exists()
            and not self.is_untouched(name)
        ]


def _contents() -> Iterator[tuple[str, bytes]]:
    copied = sorted((ROOT / "notebooks" / "images").glob("*.svg"))
    copied += sorted((ROOT / "notebooks" / "recorded").glob("*.*"))
    copied += sorted((ROOT / "notebooks" / "race").glob("*.py"))
    copied += sorted((ROOT / "notebooks" / "examples").glob("*.*"))
    for pattern in ("*.ini", "*/*.py"):
        copied += sorted((ROOT / "notebooks" / "weather_station").glob(pattern))
    copied.append(ROOT / "notebooks" / "glossary.md")
    copied += sorted((ROOT / "docs" / "causes").glob("*.md"))  # a finding names its page
    for name in _PAGES:
        yield f"docs/{name}", _with_working_links(ROOT / "docs" / name)
    for lesson in lessons():
        yield name_of(lesson.notebook), _without_outputs(lesson.notebook)
        copied.append(lesson.solved_notebook)
    for exercise in exercises():
        copied += [exercise.starter, exercise.solution, *sorted(exercise.folder.glob("*.md"))]
    for path in copied:
        yield name_of(path), path.read_bytes()


def name_of(shipped: Path) -> str:
    """Return the name that one of the course's files has in a working copy."""
    if shipped.is_relative_to(PRACTICE):  # for a learner, a practice program is an exercise
        return f"exercises/{shipped.relative_to(PRACTICE).as_posix()}"
    return shipped.relative_to(ROOT).as_posix()


def _with_working_links(path: Path) -> bytes:
    """Return a page whose links work in JupyterLab, in a working copy.

    GitHub's name for a heading has no capital letters or punctuation, but JupyterLab's keeps them.
    A link to a page that a working copy does not have becomes text.
    """

    def replacement(link: re.Match[str]) -> str:
        if link[2] in _PAGES:
            return link[0]
        return f"{link[1]} (see `docs/{link[2]}` in the course's repository)"

    text = _LINK_TO_A_PAGE.sub(replacement, path.read_text("utf-8"))
    for heading in re.findall(r"^##+ (.*)", text, re.MULTILINE):
        on_github = re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
        in_jupyter = heading.replace("`", "").replace(" ", "-")
        text = text.replace(f"](#{on_github})", f"](#{in_jupyter})")
    return text.encode()


def _without_outputs(path: Path) -> bytes:
    """Return a notebook without its outputs, which would reveal the answers to its predictions."""
    notebook = json.loads(path.read_bytes())  # importing nbformat takes seconds
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return f"{json.dumps(notebook, indent=1, ensure_ascii=False)}\n".encode()
