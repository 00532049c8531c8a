"""Recorded runs of the scripts in notebooks/recorded, from environments that learners lack."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from warmcache.course.content import ROOT, CourseError

FOLDER = ROOT / "notebooks" / "recorded"
_VERSION = 1


@dataclass(frozen=True)
class SavedRun:
    title: str
    script: str
    script_sha256: str
    arguments: list[list[str]]  # one list for each process
    packages: list[str]  # the requirements that were installed
    date: str
    machine: str
    outputs: list[str]  # for each repetition, the output of all processes together

    @property
    def script_path(self) -> Path:
        return FOLDER / self.script

    @classmethod
    def load(cls, name: str) -> Self:
        file = FOLDER / f"{name}.json"
        if not file.is_file():
            known = ", ".join(sorted(each.stem for each in FOLDER.glob("*.json")))
            raise CourseError(
                f"There is no recording called {name!r}. The recordings are: {known}."
            )
        fields = json.loads(file.read_bytes())
        del fields["version"]
        return cls(**fields)

    def save(self, name: str) -> None:
        text = json.dumps({"version": _VERSION, **asdict(self)}, indent=1)
        (FOLDER / f"{name}.json").write_text(f"{text}\n", "utf-8")
