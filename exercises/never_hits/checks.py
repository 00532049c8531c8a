from statistics import mean

from warmcache.grading import numba_restarts, numba_rules
from warmcache.grading.answer import Answer
from warmcache.grading.numba_calls import call_on
from warmcache.grading.trial import Trial
from warmcache.grading.values import sum_of_squares, unseen
from warmcache.observe.events import Origin

PRELOAD = ["numba"] * 2
PATTERN = [0.5, 1.0, 3.0, -2.0, 0.25]
CALIBRATION = f"import numpy as np\n\nOFFSETS = np.resize({PATTERN}, 200_000)\n"
ALL_ONE = "That is the answer for offsets that are all 1. Each channel has its own."


def serve(answer: Answer, first: Origin | None = None) -> None:
    answer.run.harmless = False  # a disk cache needs a process of its own
    for x, expect, shown in (([1.0, 2.0, 3.0], first, True), (unseen(5), "memory", False)):
        call_on(
            answer,
            f"np.array({x})",
            offset=mean(PATTERN[: len(x)]),  # adds up to the same
            mistakes={ALL_ONE: sum_of_squares(x).value},
            expect=expect,
            shown=shown,
        )


def serve_from_disk(answer: Answer) -> None:
    serve(answer, "disk")


def check(trial: Trial) -> str:
    trial.write("calibration.py", CALIBRATION)
    first = trial.run(serve)
    numba_rules.require_compiled_answers(first)
    numba_restarts.require_loaded(trial.run(serve_from_disk), first)
    return "The entry was written, and the second process asked for the same key."
