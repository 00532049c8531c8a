"""For answers in two halves: `build` writes a file, and another process serves from it."""

from collections.abc import Callable, Sequence
from typing import Any

from warmcache.grading import rules
from warmcache.grading.answer import Answer
from warmcache.grading.records import Run
from warmcache.grading.rules import NotYet
from warmcache.grading.trial import Trial
from warmcache.grading.values import sum_of_squares, unseen, written
from warmcache.observe.events import Origin

OFFSETS = {"energy": 1.0, "other": -2.5}  # two models, so that only the file can tell the answer
_WRONG_FILE = "That is the answer of the first file's function. Each `path` has its own."


def build_both(answer: Answer) -> None:
    def model(offset: float) -> Callable[[Any], Any]:
        def energy(x: Any) -> Any:
            return (x**2 + offset).sum()

        return energy

    answer.run.harmless = False  # its two halves belong in two processes
    for name, offset in OFFSETS.items():
        label = f"{name}, {file_name(name)!r}"
        answer.use("build", model(offset), file_name(name), label=label, shown=name == "energy")


def serve_both(answer: Answer, as_array: Callable[[list[float]], Any]) -> None:
    def call(x: Sequence[float], name: str, expect: Origin | None, shown: bool = False) -> None:
        want = sum_of_squares(x, OFFSETS[name], {_WRONG_FILE: sum_of_squares(x).value})
        label, file = f"{written(list(x))}, {file_name(name)!r}", file_name(name)
        answer.call(as_array(list(x)), file, want=want, expect=expect, shown=shown, label=label)

    answer.run.harmless = False
    call([1, 2, 3], "energy", None, shown=True)
    call([4, 5, 6], "energy", "memory", shown=True)
    call([3, 4], "energy", None, shown=True)
    call(unseen(37), "other", None)
    call(unseen(37, seed=1), "other", "memory")
    call(unseen(3), "energy", "memory")


def file_name(model: str) -> str:
    return f"{model}.bin"


def require_built(trial: Trial, *models: str) -> None:
    if not all((trial.folder / file_name(model)).is_file() for model in models):
        raise NotYet("`build` wrote no file at `path`, so the server has nothing to run.")


def require_served_by_iree(run: Run) -> None:
    """Right values from IREE's runtime, with no compile, and each file loaded once."""
    rules.require_right_values(run)
    for call in run.calls:
        if not call.own_launches:
            raise NotYet(f"The values are right, but `{call.label}` ran no .vmfb.", call)
        if not any(launch.framework == "iree" for launch in call.own_launches):
            raise rules.made_by_another(call, "IREE")
    for step in run.steps:
        for event in step.events:
            if event.origin == "compiled":
                sentence = f"the server compiled `{event.function}`. That is `build`'s job."
                raise NotYet(_at(event.where, sentence), step, event.where)
    for call in run.calls:
        if call.expect == "memory" and call.events:
            where = call.events[0].where
            sentence = f"`{call.label}` loaded the file again. Keep the module for each path."
            raise NotYet(_at(where, sentence), call, where)


def _at(where: str, sentence: str) -> str:
    return f"The values are right. {rules.on_line(where, sentence)}"
