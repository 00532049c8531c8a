"""The data class for one detected problem."""

from dataclasses import dataclass

UNOBSERVED = "unobserved"  # the cause for a part of the program that could not be watched


@dataclass(frozen=True)
class Finding:
    cause: str
    function: str
    where: str
    message: str
    fix: str
    lesson: str
    source: str = ""  # the text of the line at `where`
    seconds: float = 0.0  # the time of the avoidable compiles
    package: str = ""  # the function's package, or "" for the user's own code

    @property
    def is_wrong_answer(self) -> bool:
        return self.cause.startswith("stale-")
