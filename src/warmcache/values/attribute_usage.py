"""Estimate which parts of an object a function reads, from the names and strings in its code."""

import functools
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, MethodType
from typing import Any

from warmcache.values.bytecode import (
    LOADS_ATTRIBUTE,
    MISSING,
    attribute_of,
    callables_in,
    entry_points,
    reads,
    users_layers,
)
from warmcache.values.functions import Step, class_attribute, instructions

_ATTRIBUTE_LOOKUPS = ("getattr", "vars", "__dict__", "asdict", "astuple")


class Usage:
    """The names and strings that a function and its helpers use.

    Their code is read once, on demand.
    """

    def __init__(self, function: Any) -> None:
        self._function = function
        self._attributes_by_type: dict[type, list[str]] = {}

    @functools.cached_property
    def _steps(self) -> list[Step]:
        helpers = (each for *_, value in reads(self._function) for each in callables_in(value))
        return _steps_of([self._function, *helpers])

    @functools.cached_property
    def texts(self) -> set[str]:
        constants = (step.argval for step in self._steps if step.opname == "LOAD_CONST")
        return {constant for constant in constants if isinstance(constant, str)}

    @functools.cached_property
    def looks_up_attributes(self) -> bool:
        """Return whether the code can read attributes that it does not name."""
        loads = (step for step in self._steps if step.opname in ("LOAD_GLOBAL", *LOADS_ATTRIBUTE))
        return any(step.argval in _ATTRIBUTE_LOOKUPS for step in loads)

    def attributes(self, owner: object) -> Iterator[tuple[str, object]]:
        """Yield the attributes of `owner` that this code, or a method that it calls, only reads."""
        kind = type(owner)
        if kind not in self._attributes_by_type:
            self._attributes_by_type[kind] = self._attribute_names(kind)
        for name in self._attributes_by_type[kind]:
            value = attribute_of(owner, name)
            is_method = isinstance(value, MethodType) and value.__self__ is owner
            if value is not MISSING and not is_method:
                yield name, value

    def _attribute_names(self, kind: type) -> list[str]:
        pending = self._steps + _steps_of(entry_points(kind))
        loaded: set[str] = set()
        stored: set[str] = set()
        while pending:
            step = pending.pop()
            if step.opname == "STORE_ATTR":
                stored.add(step.argval)
            elif step.opname in LOADS_ATTRIBUTE and step.argval not in loaded:
                loaded.add(step.argval)
                member = class_attribute(kind, step.argval)
                if isinstance(member, property):
                    member = member.fget
                if isinstance(member, FunctionType):
                    pending += _steps_of([member])
        return sorted(loaded - stored)


def _steps_of(functions: Iterable[Any]) -> list[Step]:
    codes = {layer.__code__ for function in functions for layer in users_layers(function)}
    return [step for code in codes for step in _all_steps(code)]


def _all_steps(code: CodeType) -> Iterator[Step]:
    yield from instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _all_steps(constant)
