from warmcache.grading import numba_rules
from warmcache.grading.answer import Answer
from warmcache.grading.numba_calls import call_on
from warmcache.grading.trial import Trial

PRELOAD = ["numba"]
LARGE = 3_000_000_000
WRAPPED = "That count does not fit into an int32. The conversion wrapped it around, with no error."
SHORT_RESULT = "The sum does not fit into an int32. The signature's return type cut it short."


def as_int32(number: int) -> int:
    return (number + 2**31) % 2**32 - 2**31


def counts(answer: Answer) -> None:
    call_on(answer, "np.array([1, 2, 3], np.int32)", expect="memory")
    call_on(answer, "np.array([1, 2, 3])", expect="memory")
    for x, mistakes in (
        ("np.array([70_000], np.int32)", {SHORT_RESULT: as_int32(70_000**2 + 1)}),
        (f"np.array([{LARGE:_}])", {WRAPPED: as_int32(LARGE) ** 2 + 1}),
        ("np.arange(5, 40)[::3]", None),
    ):
        call_on(answer, x, mistakes=mistakes, expect="memory", shown=False)


def check(trial: Trial) -> str:
    run = trial.run(counts)
    numba_rules.require_compiled_answers(run)
    numba_rules.require_declared(run)
    return "Both dtypes are served, and no count was cut short."
