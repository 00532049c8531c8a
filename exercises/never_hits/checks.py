from warmcache.grading import numba_restarts, numba_rules
from warmcache.grading.trial import Trial


def check(trial: Trial) -> str:
    first = trial.run(numba_restarts.cold_start)
    numba_rules.require_compiled_answers(first)
    numba_restarts.require_loaded(trial.run(numba_restarts.warm_start), first)
    return "The entry was written, and the second process asked for the same key."
