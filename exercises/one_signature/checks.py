from warmcache.grading import numba_rules
from warmcache.grading.answer import Answer
from warmcache.grading.numba_calls import call_on
from warmcache.grading.trial import Trial

PRELOAD = ["numba"]
SHOWN = (
    "np.array([1, 2, 3])",
    "np.arange(6.0)[::2]",
    "np.ones((2, 3))",
    "read_only(np.ones(4))",
)
HIDDEN = (
    "np.linspace(-3, 2, 11)",
    "np.linspace(-1, 4, 12).reshape(3, 4).T",
    "np.arange(-4, 4, dtype=np.float32).reshape(2, 2, 2)",
)


def arrays(answer: Answer) -> None:
    call_on(answer, "np.array([1.0, 2.0, 3.0])")
    for x in SHOWN + HIDDEN:
        call_on(answer, x, expect="memory", shown=x in SHOWN)


def check(trial: Trial) -> str:
    run = trial.run(arrays)
    numba_rules.require_compiled_answers(run)
    numba_rules.require_one_program(run)
    return f"{len(run.calls)} arrays of all kinds, and one signature served them."
