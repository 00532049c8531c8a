"""Equipment for the lessons: `from warmcache import lab`."""

import functools
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from warmcache.course import CourseError
from warmcache.display.course_map import show_course_map
from warmcache.display.jax_log import print_jax_log
from warmcache.display.markup import Shown
from warmcache.fresh.scratch import Limits, Scratch
from warmcache.grading.progress import passed_exercises

if TYPE_CHECKING:
    from IPython.display import Image

    from warmcache.display.game import GuessingGame
    from warmcache.display.plots import Bars

__all__ = [
    "course_map",
    "files",
    "guessing_game",
    "output",
    "path",
    "plot_stages",
    "print_jax_log",
    "remove",
    "run",
]

_SCRIPT_LIMITS = Limits(seconds=120)


def course_map() -> Shown:
    """The lessons and exercises, with your progress."""
    return show_course_map(passed_exercises())


def guessing_game() -> "GuessingGame":
    """Change an argument, predict whether JAX compiles, and see."""
    from warmcache.display.game import GuessingGame

    return GuessingGame()


def plot_stages(panels: Mapping[str, "Bars"]) -> "Image":
    """Plot `{title: {bar: {stage: seconds}}}`. Stages: trace, lower, compile, load, run."""
    from warmcache.display import plots

    return plots.plot_stages(panels)


@functools.cache
def _scratch() -> Scratch:
    return Scratch()  # removed when this process ends


def path(name: str) -> Path:
    """The path of `name` in this kernel's scratch folder."""
    work = _scratch().work
    found = (work / name).resolve()
    if work not in found.parents:
        raise CourseError(f"{name!r} is not inside the scratch folder.")
    return found


def files(directory: str) -> list[str]:
    """The names of the files in a directory of the scratch folder."""
    return sorted(file.name for file in path(directory).glob("*"))


def remove(directory: str) -> None:
    """Delete a directory of the scratch folder, if it is there."""
    if path(directory).exists():
        shutil.rmtree(path(directory))


def output(script: str, *arguments: object, **variables: str) -> str:
    """Run `python script *arguments` in the scratch folder, and return what it printed.

    Keywords become environment variables. Your own JAX_*, XLA_* and NUMBA_* ones are left out.
    """
    if not path(script).is_file():
        raise CourseError(f"There is no {script} yet. Run the cell `%%scratch {script}` first.")
    command = ["-B", script, *map(str, arguments)]  # -B: an edited module is never stale
    outcome = _scratch().python(command, _SCRIPT_LIMITS, variables)
    if outcome.exceeded:
        raise CourseError(f"{script} was stopped: it {_SCRIPT_LIMITS.describe(outcome.exceeded)}.")
    if outcome.returncode:
        last_words = outcome.output[-3000:]
        raise CourseError(f"{script} ended with status {outcome.returncode}:\n{last_words}")
    return outcome.output


def run(script: str, *arguments: object, **variables: str) -> None:
    """Like `output`, but print it."""
    print(output(script, *arguments, **variables), end="")
