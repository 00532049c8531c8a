from warmcache.grading import numba_restarts, numba_rules
from warmcache.grading.answer import Answer
from warmcache.grading.trial import Trial

PRELOAD = ["numba"] * 2
NEW_OFFSET = 7.5


def with_new_offset(answer: Answer) -> None:
    numba_restarts.serve(answer, "disk", NEW_OFFSET)


def check(trial: Trial) -> str:
    first = trial.run(numba_restarts.cold_start, "OFFSET=1", OFFSET="1")
    numba_rules.require_compiled_answers(first)
    second = trial.run(with_new_offset, f"OFFSET={NEW_OFFSET}", OFFSET=str(NEW_OFFSET))
    numba_restarts.require_loaded(second, first)
    return "The entry holds no offset, so it is right for all of them."
