import importlib
import os
import re
import struct
from pathlib import Path
from typing import Any

from warmcache.grading.answer import Answer
from warmcache.grading.records import Run
from warmcache.grading.rules import NotYet, Unavailable
from warmcache.grading.trial import Trial
from warmcache.grading.values import Expected
from warmcache.observe.cuda_wheels import why_no_ptx
from warmcache.observe.events import Origin

PRELOAD = ["ptx"] * 3 + ["cuda"] * 3  # the last three start too late for a rehearsal to pay
KERNELS = """\
from numba import cuda


def terms(x, out):
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        out[i] = x[i] ** 2 {}
"""
INCOMPLETE, NO_PTX = "incomplete PTX", "no PTX"
# What is missing from the key, if this word of a summary is wrong.
PARTS = ("the whole compute capability", "the signature", "all of the kernel's source")


def summary(ptx: Any) -> str:
    """As in `sm_90 f32 +1`."""
    if not isinstance(ptx, str) or not (target := re.search(r"\.target (sm_\d+)", ptx)):
        return NO_PTX
    element = re.search(r"ld\.global\.(?:nc\.)?(f\d\d)", ptx)
    added = re.search(r"(?:add|fma)\S*\.f\d\d\s.*0([fd])([0-9A-F]+);", ptx)
    if not (element and added and ptx.rstrip().endswith("}")):
        return INCOMPLETE
    (number,) = struct.unpack(f">{added[1]}", bytes.fromhex(added[2]))
    return f"{target[1]} {element[1]} {number:+g}"


def ask(
    answer: Answer,
    added: int,
    expect: Origin | None = None,
    bits: int = 32,
    cc: tuple[int, int] = (9, 0),
    shown: bool = True,
) -> None:
    answer.run.harmless = False  # a disk cache needs a process of its own
    kernel = importlib.import_module("kernels").terms
    signature = f"void(float{bits}[::1], float{bits}[::1])"
    want = Expected(f"sm_{cc[0]}{cc[1]} f{bits} {added:+}")
    label = f"terms, FLOAT{bits}, {cc}, cache_dir"
    ptx = answer.call(
        kernel, signature, cc, answer.cache_dir, want=want, expect=expect, shown=shown, label=label
    )
    step = answer.run.calls[-1]
    step.got = summary(ptx)
    if step.events:
        step.known_origin = "compiled"
    elif step.got != NO_PTX:  # no process asks for the same thing twice
        step.known_origin = "disk"


def first(answer: Answer) -> None:
    ask(answer, 1)


def other_requests(answer: Answer) -> None:
    ask(answer, 1, bits=64)
    ask(answer, 1, cc=(8, 0))
    ask(answer, 1, cc=(8, 6), shown=False)
    ask(answer, 1, "disk")


def new_constant(answer: Answer) -> None:
    ask(answer, 6)


def new_operator(answer: Answer) -> None:
    ask(answer, -6)


def unchanged(answer: Answer) -> None:
    ask(answer, -6, "disk")


def check(trial: Trial) -> str:
    if reason := why_no_ptx():
        raise Unavailable(reason)
    trial.cache_dir.mkdir()
    trial.write("kernels.py", KERNELS.format("+ 1.0"))
    require_right_ptx(trial.run(first))
    if not cached_files(trial):
        raise NotYet("The PTX is right, but `cache_dir` holds no file for the next process.")
    require_hits(
        trial.run(other_requests),
        "The first process asked for the same. Is your key the same in every process, and can "
        "entries for different keys live side by side?",
    )
    for edit, scenario in (("+ 6.0", new_constant), ("- 6.0", new_operator)):
        trial.write("kernels.py", KERNELS.format(edit))
        require_right_ptx(trial.run(scenario, f"the kernel now ends in {edit}"))
    for file in cached_files(trial):
        os.truncate(file, file.stat().st_size // 2)
    require_right_ptx(trial.run(new_operator, "every file in the cache was cut in half"))
    require_hits(
        trial.run(unchanged, "nothing has changed"),
        "The last process had just compiled it. Write a new entry over a damaged one.",
    )
    return "It hits when it may, misses when it must, and mends itself."


def cached_files(trial: Trial) -> list[Path]:
    return [path for path in trial.cache_dir.rglob("*") if path.is_file()]


def require_right_ptx(run: Run) -> None:
    for call in run.calls:
        assert call.want
        if call.got == NO_PTX:
            raise NotYet(
                f"`{call.label}` returned {call.got_type}, which is not PTX text. "
                "`cuda.compile_ptx` gives a pair, with the PTX first.",
                call,
            )
        if call.got == INCOMPLETE:
            raise NotYet(
                f"`{call.label}` returned only part of the PTX. Check that an entry is whole "
                "before you trust it.",
                call,
            )
        for got, want, part in zip(call.got.split(), call.want.value.split(), PARTS, strict=True):
            if got != want:
                advice = f"That is another request's entry: the key must hold {part}."
                if call.origin == "compiled":
                    advice = "Pass your arguments on to `cuda.compile_ptx`."
                raise NotYet(f"`{call.label}` gave PTX with `{got}`, not `{want}`. {advice}", call)


def require_hits(run: Run, advice: str) -> None:
    require_right_ptx(run)
    for step in run.steps:
        if step.events and (step.expect == "disk" or step is run.loading):
            raise NotYet(f"The PTX is right, but `{step.label}` compiled. {advice}", step)
