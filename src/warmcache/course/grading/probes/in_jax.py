"""The grader's hooks in JAX."""

import functools
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax._src import compilation_cache, core, pjit, stages

from warmcache.backends.jax.eager_programs import is_eager
from warmcache.backends.jax.events import is_jax, jax_frames, plain_name
from warmcache.backends.patching import patch
from warmcache.course.grading.probes.alteration import altered
from warmcache.course.grading.probes.audit import (
    Audit,
    Launch,
    Numbers,
    Wrapping,
    confined,
    numbers_in,
)
from warmcache.values.places import is_ours, stack, users_place

_KNOWN_OPTIONS = frozenset(jax.config.values)  # importing more of JAX adds options
_JIT_ITSELF = ("jit", "pjit", "<lambda>", "reraise_with_filtered_traceback")


class ComeBack:
    """A fake unfinished profiler, which makes JAX send the next call through Python too.

    Otherwise JAX dispatches a warm call in C++, where we cannot see its inputs.
    """

    def is_enabled(self) -> bool:
        return True

    def is_fdo_consumed(self) -> bool:
        return False


def _numbers(tree: Any) -> tuple[Numbers, ...]:
    return numbers_in(jax.tree.leaves(tree))


@functools.lru_cache(64)  # this is called for every launch
def _equations(jaxpr: Any) -> int:
    def copies(equation: Any) -> int:
        unroll = equation.params.get("unroll", 1)
        return int(equation.params["length"] if unroll is True or unroll == 0 else unroll)

    return sum(
        1 + copies(equation) * sum(map(_equations, core.jaxprs_in_params(equation.params)))
        for equation in jaxpr.eqns
    )


def _is_split(tree: Any) -> bool:
    arrays = (leaf for leaf in jax.tree.leaves(tree) if isinstance(leaf, jax.Array))
    return any(not array.sharding.is_fully_replicated for array in arrays)


def configuration() -> dict[str, Any]:
    return {name: value for name, value in jax.config.values.items() if name in _KNOWN_OPTIONS}


def _altered(array: Any) -> Any:
    if not jax.numpy.issubdtype(array.dtype, np.floating):
        return array
    return jax.device_put(altered(np.asarray(array)), array.sharding if array.committed else None)


def log_launches(undo: ExitStack, log: Audit) -> None:
    launch, launch_ahead = pjit._pjit_call_impl_python, stages.Compiled.__call__

    def is_jitted_by_answer() -> bool:
        """Return whether the answer itself passed this JAX function to `jax.jit`."""
        frame = jax_frames().get("cache_miss")
        return frame is not None and id(frame.f_locals["fun"]) in log.jitted

    def logged(*args: Any, **params: Any) -> Any:
        # Read the inputs first, because the run may donate them.
        inputs, jaxpr = _numbers(args), params["jaxpr"]
        results, program, _, constants = launch(*args, **params)
        operations = tuple(equation.primitive.name for equation in jaxpr.eqns)
        name, where = params["name"], users_place()
        eager = is_eager(jaxpr) and not is_jitted_by_answer()
        if not eager and log.alteration.applies_to(name):
            results = [*map(_altered, results)]
        seen = Launch(name, eager, where, inputs, _numbers(results), operations)
        log.note_launch(replace(seen, equations=_equations(jaxpr.jaxpr), is_split=_is_split(args)))
        return results, program, ComeBack(), constants

    def logged_ahead(compiled: Any, *args: Any, **kwargs: Any) -> Any:
        inputs = _numbers((args, kwargs))
        results = launch_ahead(compiled, *args, **kwargs)
        name, where = plain_name(compiled._executable.unsafe_call.name), users_place()
        if log.alteration.applies_to(name):
            results = jax.tree.map(_altered, results)
        seen = Launch(name, False, where, inputs, _numbers(results), None)
        equations = (compiled.as_text() or "").count(" = ")  # its jaxpr is not available
        log.note_launch(replace(seen, equations=equations, is_split=_is_split((args, kwargs))))
        return results

    patch(undo, pjit, "_pjit_call_impl_python", logged)
    patch(undo, stages.Compiled, "__call__", logged_ahead)


def log_wrappings(undo: ExitStack, log: Audit) -> None:
    make_jit = pjit.make_jit

    def logged(*args: Any, **kwargs: Any) -> Any:
        caller = next(
            code
            for code in (frame.f_code for frame in stack())
            if not is_ours(code.co_filename)
            and not (is_jax(code.co_filename) and code.co_name in _JIT_ITSELF)
        )
        if not is_jax(caller.co_filename):  # JAX also jits its own eager operations
            tracing = not core.trace_state_clean()
            log.wrappings.append(Wrapping(users_place(), caller.co_name, tracing))
            with suppress(TypeError):  # JAX reports the error for such an argument
                log.jitted[id(args[0])] = args[0]
        return make_jit(*args, **kwargs)

    patch(undo, pjit, "make_jit", logged)


def confine_disk_cache(undo: ExitStack, scratch: Path) -> None:
    open_cache = compilation_cache.get_file_cache

    def open_confined(path: str) -> Any:
        if (stand_in := confined(path, scratch)) == path:
            return open_cache(path)
        opened: Any = open_cache(stand_in)
        opened[0]._path = path  # JAX only reports `_path`, and writes entries to `path`
        return opened[0], path

    patch(undo, compilation_cache, "get_file_cache", open_confined)
