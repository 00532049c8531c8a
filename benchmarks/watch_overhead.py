"""Measure how much the tool slows a program down: `python benchmarks/watch_overhead.py`.

It takes about ten minutes, and needs an idle machine. The exit status is 1 if a ratio exceeds its
limit.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numba
import numpy as np

import warmcache
from warmcache.course.subprocesses.environment import without_compiler_settings
from warmcache.model.events import Event

PROGRAMS = Path(__file__).parent / "programs"
X = np.array([1, 2, 3], np.float32)

Result = tuple[str, float, float]  # what was measured, the ratio, and its limit


def ratio_in_turns(measure: Callable[[bool], float], rounds: int) -> float:
    """Return the median of `measure(True) / measure(False)`, alternating which runs first."""
    ratios = []
    for number in range(rounds):
        order = (True, False) if number % 2 else (False, True)
        seconds = {watched: measure(watched) for watched in order}
        ratios.append(seconds[True] / seconds[False])
    return statistics.median(ratios)


def warm_calls() -> Iterator[Result]:
    on_device = jax.device_put(X)
    for name, jit, inputs, limit in (
        ("JAX", jax.jit, [on_device], 1.05),
        ("JAX, whose runs were counted", jax.jit, [X[:2], on_device], 1.10),
        ("Numba", numba.njit, [X], 1.05),
    ):

        def measure(watched: bool, jit: Any = jit, inputs: Any = inputs) -> float:
            with warmcache.watch() if watched else nullcontext():
                energy = jit(lambda x: (x**2 + 1).sum())
                for x in inputs:  # compile inside the watch, if there is one
                    energy(x)
                return min(timeit.repeat(lambda: energy(x), number=2000, repeat=15))

        yield f"a warm call, {name}", ratio_in_turns(measure, 21), limit


def output_of(program: Sequence[str | Path], watched: bool, tool: str = "run") -> bytes:
    """Run a program with empty caches, and return what it printed."""
    command = [sys.executable, *(["-m", "warmcache", tool] if watched else []), *program]
    with tempfile.TemporaryDirectory() as folder:
        places = ("WARMCACHE_HOME", "NUMBA_CACHE_DIR", "JAX_COMPILATION_CACHE_DIR")
        environment = without_compiler_settings(os.environ) | dict.fromkeys(places, folder)
        return subprocess.run(command, env=environment, capture_output=True, check=True).stdout


def peak_memory() -> Iterator[Result]:
    def measure(watched: bool) -> float:
        return float(output_of([PROGRAMS / "sweep.py"], watched))

    yield "a sweep of ten 100 MB models, peak memory", ratio_in_turns(measure, 3), 1.10


def whole_programs() -> Iterator[Result]:
    for name, (script, *arguments), limit in (
        ("a compile-heavy script, JAX", ["jax_compiles.py"], 1.10),
        ("a compile-heavy script, Numba", ["numba_compiles.py"], 1.10),
        ("a pool of workers, JAX", ["pool.py", "jax"], 1.15),
        ("a pool of workers, Numba", ["pool.py", "numba"], 1.15),
    ):

        def measure(watched: bool, program: Any = (PROGRAMS / script, *arguments)) -> float:
            start = time.perf_counter()
            output_of(program, watched)
            return time.perf_counter() - start

        yield name, ratio_in_turns(measure, 9), limit


def verified_loops() -> Iterator[Result]:
    for name in ("JAX", "Numba"):

        def measure(watched: bool, framework: str = name.lower()) -> float:
            start = time.perf_counter()
            output_of([PROGRAMS / "warm_loop.py", framework], watched, "verify")
            return time.perf_counter() - start

        yield f"verify, 100,000 warm calls, {name}", ratio_in_turns(measure, 3), 3


def new_functions(count: int) -> warmcache.Report:
    with warmcache.watch() as report:
        for offset in range(count):
            jax.jit(lambda x, offset=offset: x + offset)(X)
    assert len(report.events) == count
    return report


def explained(report: warmcache.Report) -> warmcache.Report:
    assert report.as_dict()["findings"] and repr(report) and report._repr_html_()
    return report


def seconds(work: Callable[[], object], repeat: int) -> float:
    return min(timeit.repeat(work, number=1, repeat=repeat))


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def ten_times_the_events() -> Iterator[Result]:
    (capture,) = new_functions(100).captures
    recorded = capture.events

    def real(count: int) -> Callable[[], object]:
        return lambda: explained(new_functions(count))

    def replayed(count: int) -> Callable[[], object]:
        def renewed(number: int) -> Event:
            event = recorded[number % len(recorded)]
            assert event.key
            return replace(event, key=replace(event.key, identity=number, program=number))

        def work() -> warmcache.Report:
            events = [*map(renewed, range(count))]
            return explained(warmcache.Report(events, [replace(capture, events=events)]))

        return work

    for name, work, few, repeat in (("real", real, 60, 2), ("replayed", replayed, 2000, 5)):
        label = f"{10 * few:,} {name} events against {few:,}"
        yield f"{label}, time", seconds(work(10 * few), repeat) / seconds(work(few), repeat), 12
        yield f"{label}, memory", peak_bytes(work(10 * few)) / peak_bytes(work(few)), 12


def main() -> int:
    jax.config.update("jax_enable_compilation_cache", False)
    print(f"Python {sys.version.split()[0]}, JAX {jax.__version__}, Numba {numba.__version__}")
    is_over = False
    for benchmark in (
        warm_calls,
        whole_programs,
        peak_memory,
        verified_loops,
        ten_times_the_events,
    ):
        for name, ratio, limit in benchmark():
            is_over |= ratio > limit
            print(
                f"{name:48} {ratio:6.2f}  limit {limit:g}{'  OVER' if ratio > limit else ''}",
                flush=True,
            )
    return int(is_over)


if __name__ == "__main__":
    sys.exit(main())
