"""`warmcache run` and `verify`: start the user's program, and print a report when it has ended."""

import functools
import importlib.machinery
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from warmcache.backends.guard import Guard
from warmcache.model.refusal import Refusal
from warmcache.session.children.environment import variables
from warmcache.session.children.writing import VERIFY, new_folder
from warmcache.session.run.signals import end_like, run_to_end
from warmcache.values.places import OWN_VARIABLE

if TYPE_CHECKING:
    from warmcache.session.report import Report


@dataclass(frozen=True)
class Outputs:
    json: Path | None = None
    html: Path | None = None


def check(target: str, is_module: bool, outputs: Outputs) -> None:
    """Check the arguments now, so that they do not cause an error after a long run."""
    if not (is_module or os.path.exists(target)):
        raise Refusal(f"There is no file called {target!r}.")
    if outputs.json and outputs.html and outputs.json.resolve() == outputs.html.resolve():
        raise Refusal("--json and --html need two different files.")
    for option, file in vars(outputs).items():
        if file is None:
            continue
        if file.suffix in (".py", ".ipynb") or (
            file.exists() and not is_module and file.samefile(target)
        ):
            raise Refusal(
                f"{file} looks like a program, so it was not overwritten. Give --{option} the "
                "name of a file for the report."
            )
        writable = file if file.exists() else file.absolute().parent
        if file.is_dir() or not os.access(writable, os.W_OK):
            raise Refusal(f"The report cannot be written to {file}.")


def run(
    target: str,
    is_module: bool,
    arguments: Sequence[str],
    outputs: Outputs,
    rules: Sequence[Callable[["Report"], str]],
    verifies: bool,
) -> int:
    """Run the program, and return its exit status. If a signal ended it, we end by the same signal.

    Each rule returns a message if the report breaks it. The status is then 1, unless the program
    itself failed. With `verifies`, the status for a stale result is always 1.
    """
    name = f"-m {target} in {os.getcwd()}" if is_module else os.path.abspath(target)
    command = [sys.executable, *_options(), "-m" if is_module else "--", target, *arguments]
    folder = Path(new_folder())
    remove = functools.partial(shutil.rmtree, folder, ignore_errors=True)
    is_stale = False
    try:
        if verifies:
            (folder / VERIFY).touch()
        environment = {
            variable: value
            for variable, value in os.environ.items()
            if not (sys.flags.ignore_environment and variable.startswith("PYTHON"))
        }
        environment |= variables(environment, [str(folder)])
        environment[OWN_VARIABLE] = os.pathsep.join(_own_paths(target) if is_module else [name])
        started = time.perf_counter()
        # Import the reporting code while the program runs, so that the program starts sooner.
        reporting = functools.partial(importlib.import_module, "warmcache.session.run.output")
        process, status = run_to_end(command, environment, remove, meanwhile=reporting)
        span = started, time.perf_counter()
        from warmcache.session.run.output import deliver, report_on, say

        is_refused = bool(rules) or verifies  # fail, unless we get a report that meets the rules
        with Guard(
            lambda error: say(
                "warmcache: there is no report, because creating it raised "
                f"{type(error).__name__}\n"
            )
        ):
            report = report_on(folder, process, status, name, verifies)
            report.span = span
            deliver(report, target, outputs.json, outputs.html)
            breaches = [breach.splitlines()[0] for rule in rules if (breach := rule(report))]
            say("".join(f"warmcache: failed. {breach}\n" for breach in breaches))
            is_refused = bool(breaches)
            is_stale = verifies and any(found.is_wrong_answer for found in report.findings)
    finally:
        remove()
    return int(is_stale) or end_like(status) or int(is_refused)


def _options() -> list[str]:
    """Return this interpreter's options, except those that would disable the start-up hook."""
    options = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    options += ["-s", "-P"] if sys.flags.isolated else []
    options += ["-u"] if getattr(sys.__stdout__, "write_through", False) else []
    return [option for option in options if option not in ("-I", "-E", "-S")]


def _own_paths(module: str) -> list[str]:
    path = [os.getcwd(), *sys.path]
    spec = importlib.machinery.PathFinder.find_spec(module.partition(".")[0], path)
    return list(spec.submodule_search_locations or [spec.origin or ""]) if spec else []
