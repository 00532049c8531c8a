"""A name that a framework does not document, and that any new version may change."""

import functools
import importlib
import inspect
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import CodeType
from typing import Any

from warmcache.backends.patching import Call
from warmcache.model.events import Ability


@dataclass(frozen=True)
class PrivateName:
    path: str  # as `module:attribute.attribute`
    needed_for: Ability | None = None  # None if no ability is lost without it
    parameter: tuple[int, str] = (0, "")  # the position and name of the argument that a hook reads
    variables: str = ""  # the local variables that we read from the function's stack frames

    @functools.cached_property
    def name(self) -> str:
        return self.path.replace(":", ".").rpartition(".")[2]

    @functools.cached_property
    def _owner_path(self) -> tuple[str, list[str]]:
        module, _, attributes = self.path.partition(":")
        return module, attributes.split(".")[:-1]

    @property
    def target(self) -> tuple[Any, str]:
        """Return the owner and the attribute's name, as `observe` and `patch` take them."""
        module, attributes = self._owner_path
        owner = sys.modules.get(module) or importlib.import_module(module)
        for attribute in attributes:
            owner = getattr(owner, attribute)
        return owner, self.name

    @property
    def value(self) -> Any:
        return getattr(*self.target)

    @property
    def exists(self) -> bool:
        try:
            return hasattr(*self.target)
        except (ImportError, AttributeError):
            return False

    def argument(self, call: Call) -> Any:
        return call.argument(*self.parameter)

    def check(self) -> None:
        """Raise an error if the name, or one of its variables, does not exist."""
        if not self.exists:
            raise LookupError(f"it has no {self.path.replace(':', '.')}")
        function = None
        if self.variables:
            function = inspect.unwrap(self.value)
        # If another library has replaced the function, we cannot see the original's variables.
        if inspect.isfunction(function) and function.__module__ == self.path.partition(":")[0]:
            for missing in sorted({*self.variables.split()} - {*_variables(function.__code__)}):
                raise LookupError(f"{self.name} has no variable {missing}")


def _variables(code: CodeType) -> Iterator[str]:
    """Yield the names of the local variables, including those of nested functions."""
    yield from code.co_varnames + code.co_cellvars
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _variables(constant)


def check_all(namespace: Mapping[str, object], ability: Ability) -> None:
    """Check each `PrivateName` in a module's namespace that the ability needs."""
    for each in namespace.values():
        if isinstance(each, PrivateName) and each.needed_for == ability:
            each.check()
