"""The one check that grades every practice program.

Its messages say what was observed, but not the cause, because finding that is the exercise.
"""

import json
import os
from collections import Counter
from functools import partial
from typing import Any

from warmcache.course.checks import (
    ENTRY_POINT,
    Answer,
    Event,
    Expected,
    NotYet,
    Run,
    Trial,
    Unavailable,
    rules,
)
from warmcache.course.content import CourseError, Exercise
from warmcache.course.practice.plain_runs import results_without_caches
from warmcache.course.practice.programs import MOST_EAGER_COMPILES, Program, find_program

REQUEST = "WARMCACHE_PRACTICE"
LOOPS = ("scan", "while")  # JAX compiles the learner's loop body, even outside a jitted function


def preload(exercise: Exercise) -> list[str]:
    program = find_program(exercise.name)
    steps = " ".join(name for name in ("jax", "equinox", "numba") if name in program.source)
    return [steps] * len(program.processes)


def described(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {described(item)}" for key, item in value.items()) + "}"
    return f"{value.dtype}{list(value.shape)}" if hasattr(value, "shape") else repr(value)


def numbers_in(value: Any) -> list[float]:
    if isinstance(value, dict):
        return numbers_in([*value.values()])
    if isinstance(value, list | tuple):
        return [number for item in value for number in numbers_in(item)]
    return value.ravel()[:10].tolist() if hasattr(value, "shape") else [float(value)]


def make_calls(answer: Answer) -> None:
    import numpy as np

    name, results = json.loads(os.environ.pop(REQUEST))
    program = find_program(name)

    def call(*args: Any) -> None:
        want = Expected(results.pop(0), numbers_in(args), digits=4)
        answer.call(*args, want=want, label=", ".join(map(described, args)))

    functions = {each: partial(answer.use, each) for each in program.functions}
    exec(program.calls, {**functions, "np": np, ENTRY_POINT: call})


def require_same_results(run: Run) -> None:
    for call in rules.wrong_calls(run):
        if call.refusal:
            rules.require_right_values(run)
        raise NotYet(
            "differs-without-caches",
            f"Call {run.calls.index(call) + 1}{' after the restart' * bool(run.note)} "
            f"{rules.gave(call)}. The expected result comes from the original program, with jit "
            "turned off.",
            call,
        )


def require_few_compiles(run: Run, program: Program) -> None:
    def identity(event: Event) -> tuple[str, str]:
        return event.function, event.where if event.eager else event.defined

    counts = Counter(map(identity, run.events))
    for event in run.events:
        count = counts[identity(event)]
        is_eager = event.eager and event.function not in LOOPS
        limit = MOST_EAGER_COMPILES if is_eager else program.most_compiles
        if count > limit and not (event.eager and event.is_numba):
            what = "the eager operation " if is_eager else ""
            raise NotYet(
                "compiled-again",
                f"The results are right, but {what}`{event.function}` was compiled or loaded "
                f"{count} times in one process. The limit is {limit}.",
            )


def require_ready_at_start(run: Run) -> None:
    for number, call in enumerate(run.calls, 1):
        for event in call.events:
            done = "compile" if event.origin == "compiled" else "load"
            message = f"The results are right, but call {number} had to {done} `{event.function}`."
            raise NotYet("not-warmed", message, call)


def require_loaded(run: Run) -> None:
    for event in run.events:
        if event.origin == "compiled" and not event.eager:
            sentence = f"`{event.function}` compiled after a restart, although nothing had changed."
            raise NotYet("cold-restart", f"The results are right, but {sentence}")


def note_compiled_loops(run: Run) -> None:
    """Give a call that ran only a loop its real origin, instead of "not compiled"."""
    for call in run.calls:
        if not call.own_launches and any(each.function in LOOPS for each in call.launches):
            call.known_origin = call.events[-1].origin if call.events else "memory"


def require_split(run: Run) -> None:
    for number, call in enumerate(run.calls, 1):
        if not any(launch.is_split for launch in call.own_launches):
            message = f"The results are right, but call {number} did not split its input."
            raise NotYet("placement", message, call)


def require_compiled_results(run: Run) -> None:
    for number, call in enumerate(run.calls, 1):
        if call.origin == "not compiled":
            message = f"The results are right, but call {number} ran no jitted function of yours."
            raise NotYet("not-jitted", f"{message} Keep the calculation in compiled code.", call)
    if (replay := run.replay) and not any(map(replay.uses, replay.call.own_launches)):
        raise NotYet(
            "work-outside",
            "The results are right, but they do not come from your jitted function. When the "
            "grader altered that function's output, your result stayed the same.",
        )


def check(trial: Trial) -> str:
    program = find_program(trial.exercise.name)
    for process in program.processes:
        try:
            results = results_without_caches(program, process)
        except CourseError as error:
            raise Unavailable(str(error)) from None
        if not process.is_unchanged_restart:
            for name, text in process.files.items():
                trial.write(name, text)
        run = trial.run(make_calls, process.note, **{REQUEST: json.dumps([program.name, results])})
        note_compiled_loops(run)
        require_same_results(run)
        require_few_compiles(run, program)
        if program.warms_up:
            require_ready_at_start(run)
        if process.is_unchanged_restart:
            require_loaded(run)
        require_compiled_results(run)
        if program.is_split:
            require_split(run)
    return "The results are the same as without jit, and nothing compiled too often."
