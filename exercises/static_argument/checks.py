from warmcache.grading import rules
from warmcache.grading.answer import Answer
from warmcache.grading.trial import Trial
from warmcache.grading.values import sum_of_squares, unseen

PRELOAD = ["jax"]


def calls(answer: Answer) -> None:
    seen = set()

    def call(x: list[float], count: int, offset: float, shown: bool = True) -> None:
        masked_too_soon = sum_of_squares(x[:count], offset).value + (len(x) - count) * offset
        mistakes = {
            "That is the sum over all of `x`: `count` is ignored.": sum_of_squares(x, offset).value,
            "The elements after `count` still add the offset each.": masked_too_soon,
        }
        want = sum_of_squares(x[:count], offset, mistakes)
        expect = "memory" if count in seen else None
        answer.call(x, count, offset, want=want, expect=expect, shown=shown)
        seen.add(count)

    call([1, 2, 3, 4], 3, 1.0)
    call([1, 2, 3, 4], 3, 0.5)
    call([1, 2, 3, 4], 2, 2.0)
    call([1, 2, 3, 4], 2, 0.25)
    for seed, count in enumerate((4, 3, 4, 2)):
        call(unseen(4, seed), count, unseen(1, seed)[0], shown=False)


def check(trial: Trial) -> str:
    rules.require_warm_answers(trial.run(calls))
    return "No offset cost a compile, and nor did a count seen before."
