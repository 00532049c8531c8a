from warmcache.grading import numba_rules
from warmcache.grading.answer import Answer
from warmcache.grading.numba_calls import call_on
from warmcache.grading.records import Step
from warmcache.grading.rules import NotYet
from warmcache.grading.trial import Trial

PRELOAD = ["numba"]
# Each input, and whether it is contiguous. The first two are shown.
INPUTS = {
    "np.arange(6.0)": True,
    "np.arange(6.0)[::2]": False,
    "np.linspace(-3, 2, 11)[2:9]": True,
    "np.linspace(-3, 2, 11)[::-1]": False,
    "np.linspace(-1, 4, 12).reshape(3, 4)[1]": True,
    "np.linspace(-1, 4, 12).reshape(3, 4)[:, 1]": False,
}


def layouts(answer: Answer) -> None:
    for number, x in enumerate(INPUTS):
        call_on(answer, x, expect="memory", shown=number < 2)


def check(trial: Trial) -> str:
    run = trial.run(layouts)
    numba_rules.require_compiled_answers(run)
    numba_rules.require_declared(run)
    for call, is_contiguous in zip(run.calls, INPUTS.values(), strict=True):
        require_layout(call, is_contiguous)
    return "Each layout has its own program, and both were ready before the first call."


def require_layout(call: Step, is_contiguous: bool) -> None:
    launch = next((each for each in call.own_launches if each.layouts), call.own_launches[0])
    served = f"The values are right, but `{call.label}` was served by `{launch.signature}`"
    if is_contiguous and set(launch.layouts) != {"C"}:
        raise NotYet(
            f"{served}, which does not know that this array is contiguous. Add a signature "
            "that says so.",
            call,
        )
    if not is_contiguous and "A" not in launch.layouts:
        raise NotYet(
            f"{served}, so it was copied first. Declare a signature for it as it is.", call
        )
