from warmcache.grading import rules, shipping
from warmcache.grading.answer import Answer
from warmcache.grading.rules import NotYet
from warmcache.grading.trial import Trial
from warmcache.grading.values import Expected, unseen, written
from warmcache.observe.events import Origin

PRELOAD = ["jax iree"] * 2
RELEASED = {"scale": [1.0, 1.0, 1.0], "offset": [1.0, 1.0, 1.0]}
RETRAINED = {"scale": [2.0, 2.0, 2.0], "offset": [5.0, 5.0, 5.0]}
FILE = shipping.file_name("energy")
FROZEN = "That is the answer for release day's weights. They were compiled in, as constants."
SHUFFLED = (
    "`main` got three arrays, so look at their order. It takes them as `jax.tree.leaves` lists "
    "the examples, and that sorts a dictionary by its keys."
)


def formula(scale: list[float], offset: list[float], x: list[float]) -> float:
    return sum(s * v**2 + o for s, o, v in zip(scale, offset, x, strict=True))


def as_arrays(params: dict[str, list[float]]) -> dict[str, object]:
    import numpy as np

    return {name: np.array(values, np.float32) for name, values in params.items()}


def build(answer: Answer) -> None:
    def energy(params, x):
        return (params["scale"] * x**2 + params["offset"]).sum()

    answer.run.harmless = False  # its two halves belong in two processes
    answer.use("build", energy, as_arrays(RELEASED), FILE, label=f"energy, released, {FILE!r}")


def serve(answer: Answer) -> None:
    def call(x: list[float], name: str, params: dict, expect: Origin | None = "memory") -> None:
        want = Expected(formula(**params, x=x), x, {FROZEN: formula(**RELEASED, x=x)})
        request = as_arrays({"x": x})["x"], as_arrays(params), FILE
        label = f"{written(x)}, {name}, {FILE!r}"
        answer.call(*request, want=want, expect=expect, shown=name != "unseen", label=label)

    call([1, 2, 3], "released", RELEASED, None)
    call([1, 2, 3], "retrained", RETRAINED)
    call(unseen(3), "unseen", {"offset": unseen(3, 1), "scale": unseen(3, 2)})


def check(trial: Trial) -> str:
    trial.run(build, "the build")
    shipping.require_built(trial, "energy")
    server = trial.run(serve, "the server")
    for call in rules.wrong_calls(server)[:1]:
        if "arguments but passed" in call.refusal:
            advice = "`main` takes the examples' arrays one by one, with no containers."
            raise NotYet(f'`{call.label}` was refused: "{call.refusal}". {advice}', call)
        if any(len(launch.inputs) == 3 for launch in call.own_launches):
            gave = rules.gave(call)
            raise NotYet(f"`{call.label}` {gave}. {SHUFFLED}", call)
    shipping.require_served_by_iree(server)
    return "The program is fixed, and the weights are data. Retraining needs no compiler."
