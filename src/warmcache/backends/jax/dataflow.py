"""Describe what a trace computes, including the contents of its constants, for `verify`.

Each value gets a digest of the operations and constants that it depends on. So unused operations,
names, source lines and the order of independent operations make no difference.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import jax
import numpy as np

from warmcache.backends.jax import internals
from warmcache.backends.jax.shared_arrays import is_shared
from warmcache.values.bytecode import bound_values, users_layers
from warmcache.values.fingerprints import is_plain
from warmcache.values.functions import digest, hashed, identity
from warmcache.values.places import is_library

_BYTES_PER_STEP = 200_000  # hashing this much takes about as long as tracing one operation
_immutable: dict[int, str] = {}  # the identity of a JAX array -> the digest of its contents


class Dataflow:
    def __init__(
        self, jaxpr: Any, extra: Iterable[Any] = (), as_compiled: Mapping[int, str] | None = None
    ) -> None:
        """`as_compiled` is the `mutable` of this jaxpr, from the time when it was compiled."""
        self._as_compiled = as_compiled or {}
        self._digests: dict[int, str] = {}  # the key is the id of a jaxpr
        self.numbers: dict[str, str] = {}  # the digest of a single number -> its text
        self.operations: Counter[str] = Counter()
        self.arrays: dict[str, str] = {}  # the digest of a constant array -> its type
        self.mutable: dict[int, str] = {}  # the id of a NumPy array -> the digest of its contents
        self.steps, self.has_own_derivative = 0, False
        self.digest = hashed([self._of_jaxpr(jaxpr), *map(self._of_constant, extra)])

    @property
    def constants(self) -> set[str]:
        return {*self.numbers, *self.arrays}

    def difference(self, fresh: "Dataflow") -> str:
        """Describe how a fresh trace with another digest differs from this one."""

        def only_in(first: dict[str, str], second: dict[str, str]) -> str:
            return next((text for digest, text in first.items() if digest not in second), "")

        if changed := (fresh.operations - self.operations):
            return f"a fresh trace has a `{next(iter(changed))}` that the cached program lacks"
        if changed := (self.operations - fresh.operations):
            return f"the cached program has a `{next(iter(changed))}` that a fresh trace lacks"
        old, new = only_in(self.numbers, fresh.numbers), only_in(fresh.numbers, self.numbers)
        if old and new:
            return f"the cached program has the constant `{old}`, where a fresh trace has `{new}`"
        if array := only_in(self.arrays, fresh.arrays):
            return f"a constant array of type `{array}` has other values in a fresh trace"
        return "a fresh trace uses the same operations, but with other inputs or settings"

    def _of_jaxpr(self, closed: Any) -> str:
        if id(closed) not in self._digests:
            self._digests[id(closed)] = self._compute(closed)
        return self._digests[id(closed)]

    def _compute(self, closed: Any) -> str:
        jaxpr = getattr(closed, "jaxpr", closed)
        known = {each: f"input {n}" for n, each in enumerate([*jaxpr.constvars, *jaxpr.invars])}
        constants = map(self._of_constant, getattr(closed, "consts", ()))
        known.update(zip(jaxpr.constvars, constants, strict=False))

        def of_atom(atom: Any) -> str:
            return self._of_constant(atom.val) if internals.is_literal(atom) else known[atom]

        effects = []
        for step in jaxpr.eqns:
            self.steps += 1
            self.operations[step.primitive.name] += 1
            if step.primitive.name.startswith(("custom_jvp", "custom_vjp")):
                files = (
                    f.debug_info.func_filename for f in internals.jaxprs_in_params(step.params)
                )
                self.has_own_derivative |= any(file and not is_library(file) for file in files)
            settings = [
                (k, self._of_setting(v)) for k, v in sorted(step.params.items()) if k != "name"
            ]
            digest = hashed([step.primitive.name, settings, *map(of_atom, step.invars)])
            for number, result in enumerate(step.outvars):
                known[result] = f"{digest} {number} {result.aval}"
            effects += [digest] if step.effects else []
        return hashed([effects, *map(of_atom, jaxpr.outvars)])

    def _of_setting(self, value: Any) -> object:
        if hasattr(type(value), "eqns"):
            return self._of_jaxpr(value)
        if isinstance(value, tuple | list):
            return [*map(self._of_setting, value)]
        if isinstance(value, np.ndarray | jax.Array):
            return self._of_constant(value)
        if callback := internals.callback_in(value):
            constants = (v for v in bound_values(callback) if type(v) in (bool, int, float, str))
            return [*(digest(layer.__code__) for layer in users_layers(callback)), *constants]
        is_simple = is_plain(value) and not isinstance(value, dict | set | frozenset)
        # Other objects, such as derivative rules, are often created again in every trace.
        return repr(value) if is_simple or isinstance(value, np.dtype) else type(value).__name__

    def _of_constant(self, value: Any) -> str:
        if (data := internals.key_data(value)) is not None:
            value = data
        if isinstance(value, jax.core.Tracer) or type(value).__name__.endswith(
            ("Ref", "MutableArray")
        ):
            return f"object {id(value)}"  # the program reads its contents only when it runs
        if isinstance(value, jax.Array):
            if (serial := identity(value)) not in _immutable:
                is_readable = not value.is_deleted() and value.is_fully_addressable
                _immutable[serial] = _contents(np.asarray(value)) if is_readable else str(serial)
            digest = _immutable[serial]
        else:
            array = np.asarray(value)
            self.steps += array.nbytes // _BYTES_PER_STEP
            # The program has a copy of the array, which a later change in place does not reach.
            copied = None if is_shared(array) else self._as_compiled.get(id(value))
            digest = self.mutable[id(value)] = copied or _contents(array)
            value = array
        if value.shape:
            self.arrays[digest] = f"{value.dtype}[{','.join(map(str, value.shape))}]"
        elif isinstance(value, np.ndarray) or not value.is_deleted():
            self.numbers[digest] = str(np.asarray(value)[()])
        return digest


def _contents(array: Any) -> str:
    return f"{array.dtype} {array.shape} {hashlib.sha256(array.tobytes()).hexdigest()}"
