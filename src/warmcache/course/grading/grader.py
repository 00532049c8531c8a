"""Grade an answer's source code."""

import ast
import importlib.util
import warnings
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any

from warmcache.course.content import ENTRY_POINT, Exercise
from warmcache.course.grading.evidence import ANSWER_FILE, Failure
from warmcache.course.grading.not_yet import NotYet
from warmcache.course.grading.rules import Unavailable
from warmcache.course.grading.standby import Standby, WaitingRoom
from warmcache.course.grading.trial import Broke, Trial
from warmcache.course.grading.verdict import Status, Verdict
from warmcache.course.grading.worker import load_checks
from warmcache.course.subprocesses.scratch import Limits

LIMITS = Limits()


def grade(
    exercise: Exercise,
    source: str,
    *,
    notebook_names: Container[str] | None = None,
    limits: Limits = LIMITS,
    room: WaitingRoom | None = None,
    announce: Callable[[str], None] = lambda doing: None,
) -> Verdict:
    """Grade `source`, and return the verdict.

    With `notebook_names`, the source runs as `__main__`, like a cell. Otherwise it runs like an
    imported module. `room` may have processes that were started in advance. `announce` is called
    for each process.
    """
    try:
        with warnings.catch_warnings(action="ignore"):  # they appear when the answer runs
            tree = ast.parse(source, ANSWER_FILE)
            # This finds more errors, such as a misplaced `return`.
            compile(tree, ANSWER_FILE, "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return _unreadable(error, source)
    if _is_blank(tree):
        return Verdict("not-started", f"`{ENTRY_POINT}` is not written yet.")
    status: Status
    mistake = ""
    with room.take(exercise) if room else Standby() as standby:
        module_name = "answer" if notebook_names is None else "__main__"
        trial = Trial(exercise, source, module_name, standby, limits, announce)
        try:
            status, message, line = "passed", load_checks(exercise).check(trial), None
        except NotYet as problem:
            status, message, line = "failed", problem.message, problem.line
            mistake = problem.mistake
            if problem.step:
                problem.step.shown = True
        except Unavailable as reason:
            status, message, line = "unavailable", str(reason), None
        except Broke as broke:
            status, line, mistake = "error", broke.failure.line, broke.failure.mistake
            message = _with_notebook_advice(broke.failure, notebook_names or ())
        message = standby.scratch.without_paths(message)
    evidence = (*trial.runs,), (*trial.outputs,), (*trial.goals,), (*trial.lanes,)
    return Verdict(status, message, line, _line(source, line), *evidence, mistake)


def grade_file(exercise: Exercise, path: Path, **options: Any) -> Verdict:
    try:
        source = importlib.util.decode_source(path.read_bytes())
    except (SyntaxError, UnicodeDecodeError):
        message = f"{path.name} is not UTF-8 text. Save it as UTF-8 and try again."
        return Verdict("error", message, mistake="not-python")
    return grade(exercise, source, **options)


def _unreadable(error: Exception, source: str) -> Verdict:
    line, reason = getattr(error, "lineno", None), getattr(error, "msg", error)
    text = _line(source, line)
    message = f"{type(error).__name__}{f' on line {line}' if line else ''}: {reason}."
    if text.startswith(("%", "!")):
        message += " An answer is plain Python: leave out `%` and `!` commands."
    return Verdict("error", message, line, text, mistake="not-python")


def _line(source: str, number: int | None) -> str:
    lines = source.split("\n")
    return lines[number - 1].strip()[:120] if number and number <= len(lines) else ""


def _with_notebook_advice(failure: Failure, notebook_names: Container[str]) -> str:
    if failure.unknown_name and failure.unknown_name in notebook_names:
        return (
            f"{failure.message} The notebook knows `{failure.unknown_name}`, but the grader runs "
            "this cell alone in a new process. Import or define it in the cell."
        )
    return failure.message


def _is_blank(tree: ast.Module) -> bool:
    entries = [n for n in tree.body if isinstance(n, ast.FunctionDef) and n.name == ENTRY_POINT]
    return all(map(_is_placeholder, entries[-1].body if entries else tree.body))


def _is_placeholder(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return isinstance(statement.value, ast.Constant)  # `...`, or a docstring
    if isinstance(statement, ast.Raise):
        return "NotImplementedError" in ast.unparse(statement)
    return isinstance(statement, ast.Pass)
