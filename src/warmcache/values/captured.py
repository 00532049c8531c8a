"""Read the values and helpers that get compiled into a function."""

import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import FunctionType, MethodType, ModuleType
from typing import Any

from warmcache.model.keys import Value
from warmcache.values.attribute_usage import Usage
from warmcache.values.bytecode import (
    DYNAMIC,
    IMMUTABLE,
    MOST_ITEMS,
    Read,
    Resolve,
    as_named,
    bound_values,
    closure,
    reads,
    users_layers,
)
from warmcache.values.descriptions import describe, described
from warmcache.values.fingerprints import (
    TOO_LARGE,
    Budget,
    fingerprint,
    identity_digest,
    is_plain,
    size_of,
    skipped_items,
)
from warmcache.values.functions import (
    bound_layers,
    class_attribute,
    digest,
    identity,
    is_function,
    layers,
)
from warmcache.values.places import CELL_FILE, is_frameworks, is_library

_DEEPEST = 3  # how many levels of attributes or items to follow
_MOST_IDENTITIES = 5000  # the items that we follow in containers of large arrays
_MOST_VALUES = 500  # for one function. Further values count as too large

Fingerprint = Callable[[Any, Budget], str | None]


@dataclass(frozen=True)
class Lens:
    """The rules for how one framework treats the values that a function reads."""

    identify: Fingerprint = fingerprint
    resolve: Resolve = as_named
    items: Callable[[Any], list[tuple[str, object]] | None] = lambda _: None  # a container's items
    library_reads: Callable[[Any], Iterable[Read]] = lambda _: ()  # what library code reads
    is_jitted: Callable[[Any], bool] = lambda _: False


PLAIN = Lens()


class Reader:
    """Reads the values of one function, for one compile or one check, within one budget."""

    def __init__(self, function: Any, lens: Lens = PLAIN, budget: Budget | None = None) -> None:
        self._lens = lens
        self._budget = budget or Budget()
        self._usage = Usage(function)
        self._budget_for_identities = Budget(_MOST_IDENTITIES, bytes=sys.maxsize)
        self._seen: set[int] = set()
        self.unread: dict[str, None] = {}  # what the other methods could not read, in order
        self.left_out: dict[str, None] = {}  # what they have read only in part
        self._reads = list(reads(function, lens.resolve, self._seen))
        self._room = _MOST_VALUES
        self._reads += lens.library_reads(function)

    def captured(self) -> tuple[Value, ...]:
        """Return the plain data that the function and the user's helpers read from outside."""
        found: dict[str, Value] = {}
        scopes: dict[str, str] = {}
        visited = set()
        for scope, name, value in self._reads:
            if scopes.setdefault(name, scope) != scope:  # two modules use the same name
                name = f"{scope}.{name}"
            if name not in visited:
                visited.add(name)
                found |= {each.name: each for each in self._named(name, value)}
        return tuple(found.values())

    def static_state(self, statics: Mapping[str, Any]) -> tuple[Value, ...]:
        """Return the values that the function reads from static arguments that are objects."""
        objects = [(name, value) for name, value in statics.items() if not is_plain(value)]
        self._seen.clear()
        return tuple(each for item in objects for each in self._state(*item))

    def callees(self) -> tuple[Value, ...]:
        """Return the helpers that are compiled in, each with a digest of its code."""
        found: dict[str, Value] = {}
        for scope, name, value in self._reads:
            is_jitted = self._lens.is_jitted(value)  # even a library's jitted function can change
            if not is_function(value):
                continue
            for layer in layers(value):
                code = layer.__code__
                path = f"{scope}.{name}"
                if path in found or (is_library(code.co_filename) and not is_jitted):
                    continue
                text = f"`{code.co_name}` in {_file_name(code.co_filename)}"
                defaults = layer.__defaults__
                given = fingerprint(defaults, self._budget if defaults else Budget())
                if given:
                    found[path] = Value(path, text, f"{digest(code)} {given}")
                else:
                    found[path] = Value(path, text, TOO_LARGE)
        return tuple(found.values())

    def _named(self, name: str, value: Any, depth: int = 0) -> Iterator[Value]:
        """Yield the values in one result of `reads`. That already covers the user's functions."""
        if isinstance(value, MethodType):
            is_own = users_layers(value)
            if not is_own and self._lens.items(value.__self__):  # as in `rate.get_value()`
                yield from self._state(name.rpartition(".")[0], value.__self__, depth)
            elif not is_own and _reads_a_setting(value):
                self.unread[name] = None
        elif value is os.getenv:
            self.unread[name] = None
        elif not _is_routine(value):
            yield from self._state(name, value, depth)

    def _plain_data(self, name: str, value: Any, digest: str) -> Value:
        arrays = ""
        if digest == TOO_LARGE:
            arrays = identity_digest(value, self._budget_for_identities)
        elif any(_can_hold_values(item) for item in skipped_items(value)):
            self.left_out[name] = None
        return described(name, value, digest, size=size_of(value), identity=arrays)

    def _inside_routine(self, name: str, routine: Any, depth: int) -> Iterator[Value]:
        """Yield what a function reads if an object holds it.

        An example is `self.f = jax.checkpoint(model)`.
        """
        for _, path, value in reads(routine, self._lens.resolve, self._seen):
            owner, dot, rest = path.partition(".")
            if owner == "self":
                path = name + dot + rest
            yield from self._named(path, value, depth)

    def _state(self, name: str, value: Any, depth: int = 0) -> Iterator[Value]:
        if value is DYNAMIC:
            if depth:
                name = name.rpartition(".")[0]
            self.unread[name] = None
        if value is DYNAMIC or isinstance(value, ModuleType | type):
            return
        if _is_routine(value):
            if callable(value):
                yield from self._inside_routine(name, value, depth)
            return
        self._room -= 1
        is_whole = True
        keys = type(value) is dict and self._usage.texts & value.keys()
        if keys:
            # The code names only these keys, but it can reach the others, as with `**settings`.
            parts = [(f"[{key!r}]", value[key]) for key in sorted(keys)]
            is_whole = len(keys) == len(value)
        elif type(value) in (list, tuple) and value and not is_plain(value[0]):
            parts = [(f"[{n}]", item) for n, item in enumerate(value[:MOST_ITEMS])]
            is_whole = len(value) <= MOST_ITEMS
        else:
            found = self._lens.identify(value, self._budget)
            if found is not None:
                yield self._plain_data(name, value, found)
                return
            parts = self._lens.items(value) or []
            if parts:
                depth = min(depth, _DEEPEST) - 1  # all of it is used, at any depth
            else:
                if hasattr(type(value), "__getitem__") and not is_frameworks(value):
                    self.unread[name] = None
                parts = [(f".{each}", inner) for each, inner in self._usage.attributes(value)]
                is_whole = is_frameworks(value) or not self._usage.looks_up_attributes
        if depth >= _DEEPEST and parts:
            parts = []
            is_whole = False
        if not is_whole:
            self.left_out[name] = None
        for path, inner in parts:
            if self._room <= 0:
                yield Value(name, describe(value), TOO_LARGE)
                return
            yield from self._state(name + path, inner, depth + 1)


def _can_hold_values(item: Any) -> bool:
    if _is_routine(item):
        return bool(users_layers(item))
    return not (is_frameworks(item) or isinstance(item, ModuleType | type))


def _reads_a_setting(method: MethodType) -> bool:
    """Return whether a library's method is a property or a lookup, such as `os.environ.get`."""
    kind = type(method.__self__)
    member = class_attribute(kind, method.__name__)
    is_a_lookup = isinstance(member, property) or issubclass(kind, Mapping)
    return is_a_lookup and not is_frameworks(method.__self__)


def _is_routine(value: Any) -> bool:
    """Return whether the value is a function, a jitted function or another descriptor."""
    return hasattr(type(value), "__get__") or isinstance(value, MethodType | functools.partial)


def _file_name(filename: str) -> str:
    if CELL_FILE.search(filename):
        return "a cell"
    return os.path.basename(filename)


def bindings(function: Any) -> tuple[str, ...]:
    """Return what distinguishes two closures of one function, besides plain data and helpers."""
    found = []
    for value in bound_values(function):
        if not (is_plain(value) or _is_users_function(value)):
            try:
                found.append(str(identity(value)))
            except TypeError:  # it does not support weak references
                found.append(describe(value))
    return tuple(found)


def holders(function: Any) -> tuple[tuple[str, int], ...]:
    """Return the name of each bound variable, with the id of what holds its current value.

    That is the object itself if it can change, and otherwise the closure's cell.
    """
    found: dict[str, int] = {}
    for layer, args, keywords in bound_layers(function):
        code = layer.__code__
        given = dict(zip(code.co_varnames[: code.co_argcount], args, strict=False)) | keywords
        found |= {name: id(value) for name, value in given.items()}
        values = closure(layer)
        for name, cell in zip(code.co_freevars, layer.__closure__ or (), strict=True):
            value = values.get(name)
            if isinstance(value, IMMUTABLE):
                found[name] = id(cell)
            else:
                found[name] = id(value)
    return tuple(found.items())


def _is_users_function(value: Any) -> bool:
    inner = None
    if is_function(value):
        inner = getattr(value, "__wrapped__", value)
    return isinstance(inner, FunctionType) and not is_library(inner.__code__.co_filename)
