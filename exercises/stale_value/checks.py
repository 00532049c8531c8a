from warmcache.grading import rules
from warmcache.grading.answer import Answer
from warmcache.grading.trial import Trial
from warmcache.grading.values import sum_of_squares, unseen

PRELOAD = ["jax"]
STILL_ONE = (
    "That is the answer for an offset of 1, so the new offset never reached the calculation. "
    "Something read it once, while loading or tracing, and kept it."
)


def changes(answer: Answer) -> None:
    answer.call([1, 2, 3], want=sum_of_squares([1, 2, 3]))
    for offset, x, shown in (
        (10.0, [1, 2, 3], True),
        (0.0, unseen(3), False),
        (-2.75, unseen(3, 1), False),
    ):
        answer.use("set_offset", offset, shown=shown)
        want = sum_of_squares(x, offset, {STILL_ONE: sum_of_squares(x).value})
        answer.call(x, want=want, expect="memory", shown=shown)


def check(trial: Trial) -> str:
    run = trial.run(changes)
    rules.require_warm_answers(run)
    for step in run.steps[2:]:
        if own := [event for event in step.events if not event.eager]:
            message = f"The compile has only moved into `{step.label}`."
            raise rules.NotYet(f"{message} {rules.explain_compile(run, own[0])}", step)
    return "Every change reached the calculation, and none cost a compile."
