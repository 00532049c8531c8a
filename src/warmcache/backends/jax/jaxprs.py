"""Summarize a traced program, so that two programs can be compared."""

import itertools
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import jax

from warmcache.backends.jax.internals import HIDES_CONSTANTS, is_literal, jaxprs_in_params
from warmcache.model.events import LARGE_CONSTANT, Bulk
from warmcache.values.descriptions import describe
from warmcache.values.places import is_library, place_of

_MOST_STEPS = 2000  # listing a longer program would slow the compile down
_MANY_STEPS, _MANY_COPIES = 200, 16


class Program:
    """The summary of one jaxpr, which is computed only once."""

    def __init__(self, jaxpr: Any) -> None:
        self._digests: dict[Any, int] = {}  # for this jaxpr and each jaxpr inside it
        self.holds_arrays = self.calls_back = False
        self.digest = self._digest(getattr(jaxpr, "jaxpr", jaxpr))

    def _digest(self, jaxpr: Any) -> int:
        if jaxpr not in self._digests:
            self.holds_arrays |= bool(jaxpr.constvars)
            self._digests[jaxpr] = zlib.crc32(repr(list(self._parts(jaxpr))).encode())
        return self._digests[jaxpr]

    def _parts(self, jaxpr: Any) -> Iterator[object]:
        numbers = {variable: n for n, variable in enumerate([*jaxpr.constvars, *jaxpr.invars])}

        def name(atom: Any) -> object:
            if not is_literal(atom):
                return numbers.get(atom)
            self.holds_arrays |= bool(getattr(atom.aval, "shape", ()))
            return _constant(atom)

        for step in jaxpr.eqns:
            self.calls_back |= step.primitive.name.endswith(("callback", "debug_print"))
            yield step.primitive.name
            yield from map(name, step.invars)
            yield from map(self._digest, jaxprs_in_params(step.params))
            yield from (value for value in step.params.values() if _is_simple(value))
            for variable in step.outvars:
                numbers[variable] = len(numbers)
        yield from map(name, jaxpr.outvars)

    def bulk(self) -> Bulk | None:
        """Return the size of the program, or None if it is small.

        Arrays that JAX passes as hidden arguments do not count as constants.
        """
        steps = [step for jaxpr in self._digests for step in jaxpr.eqns]
        constants = 0
        if not _hides_constants():
            for jaxpr in self._digests:
                constants += sum(_bytes(each.aval) for each in jaxpr.constvars)
        if len(steps) < _MANY_STEPS:
            if constants >= LARGE_CONSTANT:
                return Bulk(len(steps), constants)
            return None
        return Bulk(len(steps), constants, *_repetition(steps))


def _hides_constants() -> bool:
    is_on = getattr(jax.config, "jax_use_simplified_jaxpr_constants", True)
    return HIDES_CONSTANTS.exists and is_on


def _bytes(aval: Any) -> int:
    is_held = hasattr(aval, "dtype") and not hasattr(aval, "inner_aval")  # a `Ref` is not stored
    if not is_held:
        return 0
    return int(aval.size * aval.dtype.itemsize)


def _repetition(steps: list[Any]) -> tuple[int, str]:
    """Return how often a typical step is repeated, and the user's line that it comes from.

    A Python loop creates copies of a step that have the same call stack and the same types.
    """
    copies = defaultdict(list)
    for step in steps:
        trace = step.source_info.traceback
        if trace:
            types = tuple(variable.aval for variable in step.outvars)
            copies[trace, step.primitive, types].append(trace)
    repeated = sorted((each for each in copies.values() if len(each) >= _MANY_COPIES), key=len)
    if 2 * sum(map(len, repeated)) < len(steps):
        return 0, ""
    usual = repeated[len(repeated) // 2]
    own = next((frame for frame in usual[0].frames if not is_library(frame.file_name)), None)
    if not own:
        return len(usual), ""
    return len(usual), place_of(own.file_name, own.line_num)


def _is_simple(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_simple, value))
    return isinstance(value, int | float)


def _constant(literal: Any) -> str:
    if literal.aval.shape:
        return f"an array:{literal.aval.dtype}"
    return f"{literal.val}:{literal.aval.dtype}"


def steps_of(jaxpr: Any) -> tuple[str, ...]:
    """Describe each operation and its constants.

    Return nothing if there are too many operations.
    """
    steps = list(itertools.islice(_all_steps(jaxpr.jaxpr), _MOST_STEPS + 1))
    if len(steps) > _MOST_STEPS:
        return ()
    return tuple(map(_step_text, steps))


def _all_steps(jaxpr: Any) -> Iterator[Any]:
    for step in jaxpr.eqns:
        yield step
        for inner in jaxprs_in_params(step.params):
            yield from _all_steps(inner)


def _step_text(step: Any) -> str:
    told = {k: v for k, v in step.params.items() if _is_simple(v) or isinstance(v, str)}
    settings = " ".join(f"{name}={describe(value)}" for name, value in told.items())
    constants = [_constant(atom) for atom in step.invars if is_literal(atom)]
    operation = step.primitive.name
    if settings:
        operation += f"[{settings}]"
    return " ".join([operation, *constants])
