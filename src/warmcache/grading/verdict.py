"""The result of grading."""

from dataclasses import dataclass
from typing import Literal

from warmcache.grading.records import Run

Status = Literal["passed", "failed", "error", "not-started", "unavailable"]


@dataclass(frozen=True)
class Verdict:
    status: Status
    message: str
    line: int | None = None
    source_line: str = ""
    runs: tuple[Run, ...] = ()
    outputs: tuple[str, ...] = ()  # what the answer printed, for each run

    @property
    def can_join_notebook(self) -> bool:
        """Whether the answer's definitions may be run in the learner's own kernel."""
        return bool(self.runs) and all(run.harmless for run in self.runs)
