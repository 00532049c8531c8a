"""Explain briefly why an answer did not complete its calls."""

import re
import signal
import textwrap
import traceback

from warmcache.course.grading.evidence import ANSWER_FILE, LOADING, Failure
from warmcache.course.subprocesses.scratch import Limits, Outcome

_LONGEST = 180
_NUMBA_PREAMBLE = re.compile(r"Failed in \w+ mode pipeline \(step: .*\)|\x1b\[[\d;]*m")
_NEEDS_A_VALUE = (
    "During tracing, an ordinary argument has a shape and a dtype but no value. So it cannot "
    "decide a size or a Python branch."
)
# Part of an error's name or text -> what it means. JAX's wording differs between versions.
_ADVICE = {
    "TracerArrayConversionError": "Inside a jitted function, use `jnp` rather than NumPy.",
    "NonConcreteBooleanIndexError": (
        "The size of the result would depend on the data. Use `jnp.where` instead."
    ),
    "ConversionError": _NEEDS_A_VALUE,
    "ConcretizationTypeError": _NEEDS_A_VALUE,
    "must be static integers": _NEEDS_A_VALUE,
    "must have static start": _NEEDS_A_VALUE,
    "sequences of concrete values": _NEEDS_A_VALUE,
    "'list' and 'DynamicJaxprTracer'": _NEEDS_A_VALUE,
    "as an abstract array": "An argument that is not an array, such as a function, must be static.",
    "FrozenInstanceError": "That object is frozen, so create a modified copy instead.",
    "no attribute 'enable_caching'": (
        "That function is not jitted. Which jitted function does it call?"
    ),
    "for which this computation was compiled": (
        "A compiled program works for only one shape and dtype."
    ),
    "Non-hashable static": (
        "A static argument becomes part of the cache key, and an array cannot be part of a key."
    ),
    "Untyped global name": "Jitted code can call only functions that are jitted too.",
    "No conversion from": "The signature's return type does not fit what the function returns.",
    "invalid type in signature": "Write Numba's types, such as `float64`, and put several "
    "signatures in a list.",
    "dictionary update sequence": "If you gave `njit` several signatures, put them in one list.",
}
_LIMIT_ADVICE = {
    "time": "Is there a loop that never ends?",
    "waiting": "Does it sleep, or wait for something that never comes?",
    "memory": "Does a list or an array keep growing?",
    "output": "Is there a `print` in a loop that never ends?",
}


class AskedForInput(BaseException):
    """The answer called `input()`.

    This is not an Exception, so it also ends a loop that retries.
    """


def _subject(label: str) -> str:
    return label if label == LOADING else f"`{label}`"


def from_exception(error: BaseException, label: str) -> Failure:
    described = traceback.TracebackException.from_exception(error)  # works even if __str__ fails
    lines = [frame.lineno for frame in described.stack if frame.filename.endswith(ANSWER_FILE)]
    # The line of a compile error appears only in its message.
    lines += map(int, re.findall(rf'{re.escape(ANSWER_FILE)}", line (\d+):', str(described))[:1])
    line = lines[-1] if lines else None
    subject = _subject(label) + (f", on line {line}," if line else "")
    if isinstance(error, AskedForInput):
        return Failure(
            "raised",
            f"{subject} waited for `input()`, but the grader cannot read from the keyboard.",
            line,
        )
    if isinstance(error, SystemExit):
        return Failure("raised", f"{subject} tried to exit Python. Return a value instead.", line)
    name = next(kind.__name__ for kind in type(error).__mro__ if not kind.__name__.startswith("_"))
    text = _NUMBA_PREAMBLE.sub("", str(described)).strip().partition("\n")[0]
    text = text if len(text) <= _LONGEST else text.partition(". ")[0]
    summary = f"{name}: {textwrap.shorten(text, _LONGEST)}".rstrip(": .")
    advice = next(
        (meaning for sign, meaning in _ADVICE.items() if sign in f"{name} {described}"), ""
    )
    unknown_name = error.name if isinstance(error, NameError) else None
    mistake = "unknown-name" if unknown_name else "raised"
    mistake = "needs-a-value" if advice is _NEEDS_A_VALUE else mistake
    return Failure(mistake, f"{subject} raised {summary}. {advice}".strip(), line, unknown_name)


def from_death(outcome: Outcome, limits: Limits, label: str, last_stack: str) -> Failure:
    """Explain why a process sent no result. `last_stack` is what faulthandler wrote."""
    place = re.search(rf'{re.escape(ANSWER_FILE)}", line (\d+)', last_stack)
    line = int(place[1]) if place else None
    subject, at = _subject(label), f" at line {line}" if line else ""
    if outcome.exceeded:
        reason, advice = limits.describe(outcome.exceeded), _LIMIT_ADVICE[outcome.exceeded]
        message = f"{subject} was stopped{at}: your code {reason}. {advice}"
        return Failure("over-a-limit", message, line)
    if outcome.returncode < 0:
        cause = signal.strsignal(-outcome.returncode)
        return Failure("crashed", f"{subject} crashed the interpreter{at} ({cause}).", line)
    if last_stack:  # on Windows, a crash has no signal
        return Failure("crashed", f"{subject} crashed the interpreter{at}.", line)
    message = f"{subject} made the interpreter exit, with status {outcome.returncode}."
    return Failure("crashed", message)
