from warmcache.grading import numba_rules
from warmcache.grading.answer import Answer
from warmcache.grading.numba_calls import call_on
from warmcache.grading.trial import Trial
from warmcache.grading.values import sum_of_squares, unseen

PRELOAD = ["numba"]
WHOLE_OFFSET = (
    "That is the answer for an offset without its fraction. A signature converts a scalar to the "
    "declared type, even when that loses something."
)
WHOLE_RESULT = "The result has lost its fraction. The return type converts in silence too."


def offsets(answer: Answer) -> None:
    for x, offset, shown in (
        ([1.0, 2.0, 3.0], 1, True),
        ([1.0, 2.0, 3.0], 2.5, True),
        (unseen(3), 4, False),
        (unseen(4), -1.3, False),
    ):
        mistakes = {
            WHOLE_OFFSET: sum_of_squares(x, int(offset)).value,
            WHOLE_RESULT: int(sum_of_squares(x, offset).value),
        }
        arguments = f"np.array({x}), {offset}"
        call_on(answer, arguments, offset=offset, mistakes=mistakes, expect="memory", shown=shown)


def check(trial: Trial) -> str:
    run = trial.run(offsets)
    numba_rules.require_compiled_answers(run)
    numba_rules.require_declared(run)
    return "Nothing is lost on the way in, or on the way out."
