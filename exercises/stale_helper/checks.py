from warmcache.grading import numba_restarts, numba_rules
from warmcache.grading.answer import Answer
from warmcache.grading.trial import Trial

PRELOAD = ["numba"] * 3
FORMULA = """\
from numba import njit


@njit(cache=True)
def term(value):
    return value**2 + {}
"""
EDITED = 6
OLD_FORMULA = "That is the answer for the old formula. Does your code hold a copy of it?"


def after_edit(answer: Answer) -> None:
    numba_restarts.serve(answer, None, EDITED, OLD_FORMULA)


def unchanged(answer: Answer) -> None:
    numba_restarts.serve(answer, "disk", EDITED, OLD_FORMULA)


def check(trial: Trial) -> str:
    trial.write("formula.py", FORMULA.format(1))
    first = trial.run(numba_restarts.cold_start)
    numba_rules.require_compiled_answers(first)
    trial.write("formula.py", FORMULA.format(EDITED))
    second = trial.run(after_edit, f"formula.py now adds {EDITED}")
    numba_rules.require_compiled_answers(second, first)
    numba_restarts.require_loaded(trial.run(unchanged, "nothing has changed"), first, second)
    return "The edit took effect at once, and the next start was warm again."
