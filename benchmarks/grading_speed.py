"""Measure the time until a verdict: `python benchmarks/grading_speed.py [EXERCISE ...]`.

Each solution runs as a cell in a real kernel, after the grading processes have had time to start.
All exercises together take about ten minutes. The output also shows which share of each time went
into the answer's own compiles and loads. The exit status is 1 if a verdict exceeds its limit.
"""

import ast
import os
import subprocess
import sys
import tempfile
import time
from statistics import median
from typing import Any

import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from warmcache.course.content import Exercise, exercises, find_exercise
from warmcache.course.grading.grader import grade_file
from warmcache.course.subprocesses.environment import without_compiler_settings

# The limits, as multiples of the time that the calls of `warm_cache` take in a new process.
LIMIT, LIMIT_FOR_ANY = 0.30, 6
PRELUDE = """
%load_ext warmcache
import jax, numba
from warmcache.course.content import find_exercise
from warmcache.course.notebook.between_cells import between_cells
from warmcache.course.notebook import magics
from warmcache.course.practice.plain_runs import _known_results
verdicts, show = [], magics.show_verdict
magics.show_verdict = lambda verdict, notes: verdicts.append(verdict) or show(verdict, notes)
"""
SPANS = "[(each.started, each.seconds) for run in verdicts[-1].runs for each in run.events]"


def wait_until_quiet() -> None:
    def used() -> float:
        return sum(child.cpu_times().user for child in psutil.Process().children(recursive=True))

    before = -1.0
    while (now := used()) - before > 0.02:
        before = now
        time.sleep(0.3)


def covered(spans: list[tuple[float, float]]) -> float:
    """Return the total length of the spans.

    A helper's compile is inside its caller's, and counts only once.
    """
    total = end = 0.0
    for start, seconds in sorted(spans):
        total += max(0, start + seconds - max(start, end))
        end = max(end, start + seconds)
    return total


def in_a_cell(client: Any, exercise: Exercise) -> tuple[float, float]:
    """Return the seconds until the verdict, and the seconds spent on compiling or loading."""
    client.execute_interactive(f"between_cells.upcoming = find_exercise({exercise.name!r})")
    wait_until_quiet()
    arrivals = []

    def note_verdict(message: dict[str, Any]) -> None:
        if "Passed." in message["content"].get("data", {}).get("text/plain", ""):
            arrivals.append(time.perf_counter())

    cell = f"%%exercise {exercise.name}\n{exercise.solution.read_text('utf-8')}"
    start = time.perf_counter()
    client.execute_interactive(cell, output_hook=note_verdict)
    (arrival,) = arrivals
    # The first verdict for a practice program is the slowest, because it also runs the original.
    tidy_up = "between_cells.upcoming = None; between_cells.room.close(); _known_results.clear()"
    reply = client.execute_interactive(tidy_up, user_expressions={"spans": SPANS})
    spans = reply["content"]["user_expressions"]["spans"]["data"]["text/plain"]
    return arrival - start, covered(ast.literal_eval(spans))


def in_plain_python(exercise: Exercise) -> float:
    """Return the seconds that the solution and the grader's calls take without the grader."""
    (run,) = grade_file(exercise, exercise.solution).runs
    inputs = [list(call.want.x) for call in run.calls if call.want]
    calls = f"for x in {inputs}: float(jit_with_warm_cache(jax.device_put(numpy.float32(x))))"
    script = f"{exercise.solution.read_text('utf-8')}\nimport numpy\n{calls}"
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", script], env=without_compiler_settings(os.environ), check=True
    )
    return time.perf_counter() - start


def compare(client: Any, exercise: Exercise, rounds: int) -> float:
    """Print the exercise's times, and return its ratio.

    Each round measures its own reference time, because a machine's speed varies.
    """
    warm_cache = find_exercise("warm_cache")
    times = [(*in_a_cell(client, exercise), in_plain_python(warm_cache)) for _ in range(rounds)]
    figures = ((cell, cell / plain, own / cell) for cell, own, plain in times)
    cell, ratio, share = map(median, zip(*figures, strict=True))
    print(f"{exercise.name:16}{cell:6.2f} s  ratio {ratio:.2f}  compiles {share:.0%}", flush=True)
    return ratio


def main(names: list[str]) -> int:
    manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    with tempfile.TemporaryDirectory() as home:
        manager.start_kernel(
            env=without_compiler_settings(os.environ)
            | {"WARMCACHE_HOME": home, "WARMCACHE_CLASS": ""}
        )
        try:
            client = manager.client()
            client.start_channels()
            client.wait_for_ready(60)
            client.execute_interactive(PRELUDE)
            headline = compare(client, find_exercise("warm_cache"), rounds=9)
            chosen = map(find_exercise, names) if names else exercises()
            slowest = max(compare(client, exercise, rounds=3) for exercise in chosen)
        finally:
            manager.shutdown_kernel(now=True)
    return int(headline > LIMIT or slowest > LIMIT_FOR_ANY)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
