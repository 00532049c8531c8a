"""Compile a function again, with all of its helpers, without using or changing any cache.

Each dispatcher gets a twin, which has the same Python function but its own compiled code. During a
fresh compile, Numba's types return the twin instead of the original. That covers every way to reach
a helper: a global, a closure, a module, an argument, an overload or a jitclass.
"""

import itertools
import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from types import CodeType, ModuleType
from typing import Any

from warmcache.backends.guard import is_from_signal_handler
from warmcache.backends.numba import internals
from warmcache.backends.numba.keys import as_numba_captures
from warmcache.backends.patching import patch
from warmcache.values.bytecode import closure, users_layers
from warmcache.values.fingerprints import Budget
from warmcache.values.functions import identity
from warmcache.values.places import is_library, source_file


class _Inputs:
    """Every value that a function's names lead to. A compile is repeated only if one changes."""

    def __init__(self, function: Any) -> None:
        self._function, self._then = function, _values(function)

    def are_current(self) -> bool:
        return _values(self._function) == self._then


@dataclass
class Twin:
    dispatcher: Any
    inputs: set[_Inputs]  # those of its own function, and of its helpers
    owners: set[int]  # the identities of the original, and of its helpers
    errors: dict[Any, str] = field(default_factory=dict)  # signature -> the name of the error


_twins: weakref.WeakKeyDictionary[Any, Twin] = weakref.WeakKeyDictionary()
_copies: weakref.WeakSet[Any] = weakref.WeakSet()
# Numba puts such a number into the name of each compiled function. A twin must not get the name of
# a function that another process has saved on disk.
_numbers = itertools.count(10**9 + int.from_bytes(os.urandom(5)))


def fresh_twin(original: Any, signature: Any) -> Twin:
    """Return a twin that has compiled the signature with the current values, or has failed to."""
    with internals.COMPILER_LOCK.value:
        twin = _current_twin(original)
        if not (signature.args in twin.dispatcher.overloads or signature in twin.errors):
            try:
                _compile(original, twin, signature)
            except Exception as error:
                if is_from_signal_handler(error):
                    raise
                twin.errors[signature] = type(error).__name__
        return twin


def _current_twin(original: Any) -> Twin:
    twin = _twins.get(original)
    if not (twin and all(each.are_current() for each in twin.inputs)):
        copy = internals.uncached_copy(original)
        twin = _twins[original] = Twin(copy, {_Inputs(original.py_func)}, {identity(original)})
        _copies.add(copy)
    return twin


def _compile(original: Any, twin: Twin, signature: Any) -> None:
    used = {original: twin}
    signatures_before = {original: -1}
    getter, thread = internals.DISPATCHER_OF_TYPE.value.fget, threading.get_ident()

    def twin_of_type(kind: Any) -> Any:
        helper = getter(kind)
        is_replaced = internals.is_cpu_dispatcher(helper) and helper not in _copies
        if (
            not is_replaced
            or internals.is_numbas(helper.py_func)
            or thread != threading.get_ident()
        ):
            return helper
        if helper not in used:
            used[helper] = _current_twin(helper)
            signatures_before[helper] = len(used[helper].dispatcher.overloads)
            _copy_fixed_signatures(helper, used[helper].dispatcher)
        return used[helper].dispatcher

    inputs: set[_Inputs] = set()
    try:
        with ExitStack() as undo:
            patch(undo, *internals.DISPATCHER_OF_TYPE.target, property(twin_of_type))
            patch(undo, *internals.FUNCTION_NUMBERS.target, _numbers)
            for template, overload in internals.overload_templates():
                for layer in users_layers(overload):
                    internals.forget_implementations(undo, template)
                    inputs.add(_Inputs(layer))
            _copy_fixed_signatures(original, twin.dispatcher)
            if signature.args not in twin.dispatcher.overloads:
                # A new value may change the result's type, so Numba must infer that again.
                twin.dispatcher.compile(signature.args)
    finally:
        inputs.update(*(each.inputs for each in used.values()))
        owners = set[int]().union(*(each.owners for each in used.values()))
        for helper, each in used.items():
            if len(each.dispatcher.overloads) > signatures_before[helper]:
                each.inputs, each.owners = inputs, owners


def _copy_fixed_signatures(original: Any, copy: Any) -> None:
    if internals.has_fixed_signatures(original) and not internals.has_fixed_signatures(copy):
        for signature in original.nopython_signatures:
            copy.compile(signature)
        copy.disable_compile()


def _values(function: Any) -> list[object]:
    names = sorted({*_names(function.__code__)})
    pending = [*closure(function).values(), *map(function.__globals__.get, names)]
    found: list[object] = [function.__code__]
    modules = set()
    for value in pending:
        if not isinstance(value, ModuleType):
            found.append(as_numba_captures(value, Budget()) or id(value))
            pending += value if isinstance(value, tuple) and any(map(callable, value)) else ()
        elif value not in modules:
            modules.add(value)
            # In a library, `getattr` could import a submodule or show a warning.
            is_users = (file := source_file(vars(value))) and not is_library(file)
            pending += [getattr(value, n, None) if is_users else vars(value).get(n) for n in names]
    return found


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
