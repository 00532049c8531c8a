from warmcache.grading import rules
from warmcache.grading.answer import Answer
from warmcache.grading.rules import NotYet
from warmcache.grading.trial import Trial
from warmcache.grading.values import Expected, sum_of_squares, unseen, written

PRELOAD = ["jax"]


def stream(answer: Answer, batches: list[list[float]], shown: bool) -> None:
    state, total, truncated = answer.use("initial_state", shown=False), 0.0, 0
    for number, x in enumerate(batches, 1):
        batch = sum_of_squares(x).value
        total, truncated = total + batch, int(truncated + batch)
        mistakes = {
            "The total must carry on from the state that is passed in.": {"total": batch},
            "The total has lost its fraction. Is it kept as an integer?": {"total": truncated},
            "The total is right. Is `batches` counted?": {"total": total},
        }
        state = answer.call(
            state,
            x,
            want=Expected({"total": total, "batches": number}, x, mistakes),
            expect="memory" if answer.run.calls else None,
            shown=shown,
            label=f"state, {written(x)}",
        )


def two_streams(answer: Answer) -> None:
    stream(answer, [[1, 2, 3], [4, 5, 6], [0.5, 0, 1]], shown=True)
    stream(answer, [unseen(3, seed) for seed in range(4)], shown=False)


def check(trial: Trial) -> str:
    run = trial.run(two_streams)
    rules.require_warm_answers(run)
    if drift := rules.first_finding(run, "dtype", "weak-type", "pytree", "placement"):
        raise NotYet(f"Warming up hides the drift, but still pays for it. {drift.message}")
    return "The step gets the same types in every call, so one program serves them all."
