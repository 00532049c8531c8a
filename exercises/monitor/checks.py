import importlib
import json
import random
from pathlib import Path
from typing import Any

from warmcache.grading.answer import Answer
from warmcache.grading.disk_rules import HARMLESS_THRESHOLD
from warmcache.grading.records import Run, Step
from warmcache.grading.rules import NotYet, on_line
from warmcache.grading.trial import Trial
from warmcache.grading.values import Expected, matches, told_apart, written
from warmcache.grading.verdict import Lane
from warmcache.observe.events import Event

PRELOAD = ["jax numba"] * 3
SETTINGS = "GAIN = {}\nDISABLED = {}\n"
GAIN, EDITED_GAIN, ASSIGNED_GAIN = 0.002, 0.003, 0.001
BUDGET = 12
SHOWN = [900, -400, 1200]
IN_TIMELINE = 16
# The starter's lanes, recorded. A test grades the starter, and compares.
BEFORE = Path(__file__).with_name("before.json")


def score(samples: list[int], tolerance: float, gain: float, with_drift: bool) -> float:
    import numpy as np

    levels = [0.0]
    for sample in samples:
        levels.append(levels[-1] + 0.3 * (sample * gain - levels[-1]))
    signal = np.array(levels[1:])
    terms = 0.9 * abs(signal) + 0.6 * signal**2 - 0.8 * np.cos(signal)
    evidence = np.mean(terms + with_drift * 0.4 * np.tanh(signal)) - tolerance
    return float(100 / (1 + np.exp(-evidence)))


def as_it_arrives(samples: list[int], number: int) -> Any:
    """Plain, decoded from bytes, one channel of two, or both."""
    import numpy as np

    channels = 1 + number // 2 % 2
    array = np.repeat(np.array(samples, np.int16), channels)
    return (np.frombuffer(array.tobytes(), np.int16) if number % 2 else array)[::channels]


def request(answer: Answer, samples: Any, tolerance: float, gain: float = GAIN) -> None:
    readings = samples.tolist()
    with_drift = gain != GAIN  # both settings are edited together
    mistakes = {
        f"the score for a gain of {old}": score(readings, tolerance, old, with_drift)
        for old in (GAIN, EDITED_GAIN)
        if old != gain
    }
    mistakes["the score if `DISABLED` is ignored"] = score(
        readings, tolerance, gain, not with_drift
    )
    want = Expected(score(readings, tolerance, gain, with_drift), (), mistakes, digits=3)
    is_shown = readings == SHOWN
    label = f"{written(readings) if is_shown else f'<{len(readings)} readings>'}, {tolerance}"
    answer.call(samples, tolerance, want=want, shown=is_shown, label=label)


def start(answer: Answer, gain: float = GAIN) -> None:
    answer.run.harmless = False  # a service's set-up needs a process of its own
    answer.use("set_up", answer.cache_dir, label="cache_dir")
    request(answer, as_it_arrives(SHOWN, 0), 1.0, gain)


def serve(answer: Answer, seed: int) -> None:
    generator = random.Random(seed)

    def send(number: int, length: int, tolerance: float) -> None:
        samples = [generator.randint(-1500, 1500) for _ in range(length)]
        request(answer, as_it_arrives(samples, number), tolerance)

    start(answer)
    tolerances = [1.0, 2, 0.5, 1.0, 1.25, 1.0, 0]
    kinds = list(zip(generator.sample(range(4, 513), 7), tolerances, strict=True))
    for number, kind in enumerate([*kinds[:2], *generator.choices(kinds, k=IN_TIMELINE - 3)], 1):
        send(number, *kind)
    # Only a service that has kept up is worth searching for a size that its warm-up left out.
    for number, length in enumerate([*range(1, 10), *range(17, 512, 16), 512]):
        if any(call.events for call in answer.run.calls):
            return
        send(number, length, generator.choice([1, generator.randrange(200) / 100]))


def first_day(answer: Answer) -> None:
    serve(answer, seed=1)


def second_day(answer: Answer) -> None:
    serve(answer, seed=2)


def recalibrated(answer: Answer) -> None:
    start(answer, EDITED_GAIN)
    answer.run.steps.append(Step(f"settings.GAIN = {ASSIGNED_GAIN}", finished=True))
    importlib.import_module("settings").GAIN = ASSIGNED_GAIN
    request(answer, as_it_arrives(SHOWN, 0), 1.0, ASSIGNED_GAIN)


def check(trial: Trial) -> str:
    trial.write("settings.py", SETTINGS.format(GAIN, {"drift"}))
    first = trial.run(first_day, "first start")
    second = trial.run(second_day, "restart")
    trial.write("settings.py", SETTINGS.format(EDITED_GAIN, set()))
    third = trial.run(recalibrated, "change of settings")
    before = json.loads(BEFORE.read_text("utf-8"))
    for run in (first, second):
        start_up = [event.origin for event in start_up_events(run)]
        calls = [call.origin for call in run.calls[:IN_TIMELINE]]
        trial.lanes.append(Lane(run.note, "before (recorded)", *map(tuple, before[run.note])))
        trial.lanes.append(Lane("", "now", tuple(start_up), tuple(calls)))
    trial.require_all(
        {
            "right scores, from Numba and JAX": lambda: require_right_scores(first, second),
            "no request waits": lambda: require_no_stalls(first, second, third),
            "no compile after a restart": lambda: require_warm_restart(first, second),
            "right scores after a setting changes": lambda: require_new_settings(third),
        }
    )
    return "It starts from disk, serves from memory, and follows its settings."


def start_up_events(run: Run) -> list[Event]:
    return [event for step in run.steps if not step.want for event in step.events]


def program(event: Event) -> str:
    eager = "the eager operation " if event.framework == "jax" else "Numba's own "
    return f"{eager * event.eager}`{event.function}({event.signature})`"


def require_right_scores(*runs: Run) -> None:
    for call in (call for run in runs for call in run.calls):
        assert call.want
        if call.refusal:
            raise NotYet(f'`{call.label}` was refused: "{call.refusal}".', call)
        if call.is_wrong:
            padding = "If you pad, leave the padding out of both the sum and the count."
            raise NotYet(f"`{call.label}` gave {wrong_score(call, padding)}", call)
        for framework, name in (("numba", "Numba"), ("jax", "JAX")):
            if not any(launch.framework == framework for launch in call.own_launches):
                raise NotYet(
                    f"`{call.label}` ran no function that you gave to {name}. Keep the filter in "
                    "Numba and the model in JAX.",
                    call,
                )


def require_no_stalls(*runs: Run) -> None:
    for run in runs:
        if stalled := [call for call in run.calls if call.events]:
            event = stalled[0].events[0]
            first = on_line(event.where, f"the first of them needed {program(event)}.")
            raise NotYet(
                f"After the {run.note}, {len(stalled)} of {len(run.calls)} requests had to wait. "
                f"{first} Why did `set_up` not prepare that?",
                stalled[0],
                event.where,
            )
        if (prepared := len(start_up_events(run))) > BUDGET:
            raise NotYet(
                f"No request waits, but start-up prepared {prepared} programs, and the limit is "
                f"{BUDGET}. Can several kinds of request share one?"
            )


def require_warm_restart(first: Run, second: Run) -> None:
    if compiled := [event for event in second.events if event.origin == "compiled"]:
        event = compiled[0]
        same = (e for e in first.events if e.function == event.function and e.lookup)
        clue = "The first process never saved it."
        if any(each.lookup.written for each in same):
            clue = "The first process did save an entry for that function, but under another key."
        raise NotYet(f"After the restart, {program(event)} compiled again. {clue}")
    # Whatever these compiles happened to take.
    if any(
        e.settings.min_seconds > HARMLESS_THRESHOLD for e in first.events if e.framework == "jax"
    ):
        raise NotYet("JAX saves your programs only if they happen to compile slowly enough.")


def require_new_settings(run: Run) -> None:
    changes = ("`settings.py` was edited before a restart", "`GAIN` was assigned while it ran")
    for call, change in zip(run.calls, changes, strict=True):
        if call.is_wrong:
            raise NotYet(f"{change}, and the score was {wrong_score(call)}", call)


def wrong_score(call: Step, guess: str = "") -> str:
    assert call.want
    known = (f"That is {what}." for what, v in call.want.mistakes.items() if matches(call.got, v))
    got, wanted = told_apart(call.got, call.want)
    return f"{got}, not {wanted}. {next(known, guess)}".strip()
