"""Find the values that a function reads from outside, from its bytecode, without running it."""

import collections
import functools
import inspect
import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from warmcache.values.functions import (
    Step,
    bound_layers,
    class_attribute,
    instructions,
    layers,
)
from warmcache.values.places import is_frameworks, is_library
from warmcache.values.randomness import is_generator, is_key

MISSING = object()
DYNAMIC = object()  # an attribute that only `__getattr__` can provide
MOST_ITEMS = 32  # how many items of a list to follow, such as a model's layers
IMMUTABLE = (type(None), int, float, complex, str, bytes, tuple)
# A function that is passed to one of these functions of JAX runs in Python in every call, so it is
# not compiled in.
_CALLBACKS = ("debug_callback", "io_callback", "pure_callback")
_TUPLE_FIELD = type(vars(collections.namedtuple("Named", "field"))["field"])
LOADS_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")
_LOADS_VARIABLE = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_FAST")


Read = tuple[str, str, object]  # the module, the name, the value
# Takes a function and the values that its code names, and returns what the compiler uses instead.
Resolve = Callable[[FunctionType, Iterable[Read]], Iterable[Read]]


def as_named(_: FunctionType, named: Iterable[Read]) -> Iterable[Read]:
    return named


def reads(
    function: Any, resolve: Resolve = as_named, seen: set[int] | None = None
) -> Iterator[Read]:
    """Yield what `function` reads, and what the user's functions that it calls read."""
    if seen is None:
        seen = set()
    if id(function) in seen:
        return
    for scope, name, value in _direct_reads(function, resolve, seen):
        yield scope, name, value
        for called in callables_in(value):
            yield from reads(called, resolve, seen)
    owner = getattr(function, "__self__", None)
    if owner is not None:
        for called in entry_points(owner):
            yield from reads(called, resolve, seen)
    elif not isinstance(function, functools.partial):
        # This covers a library's function too. A bound method is left out, because it is a
        # temporary object whose id can be reused.
        seen.add(id(function))


def _direct_reads(function: Any, resolve: Resolve, seen: set[int]) -> Iterator[Read]:
    own = [each for each in bound_layers(function) if not is_library(each[0].__code__.co_filename)]
    if isinstance(function, functools.partial) and not own:
        yield from (("", f"argument {n}", value) for n, value in enumerate(function.args))
        yield from (("", name, value) for name, value in function.keywords.items())
    for layer, args, keywords in own:
        if id(layer) in seen:
            continue
        seen.add(id(layer))
        code = layer.__code__
        names = code.co_varnames[: code.co_argcount]
        labels = (*names, *(f"argument {n}" for n in range(len(names), len(args))))
        given = dict(zip(labels, args, strict=False)) | keywords
        if layer is own[-1][0]:  # these arguments go into its `*args` or `**kwargs`
            yield from (("", name, value) for name, value in given.items() if name not in names)
        outer = closure(layer) | _mutable_defaults(layer) | given
        paths = _paths(code, layer.__globals__ | outer, set(outer))
        yield from resolve(layer, ((layer.__module__, name, value) for name, value in paths))


def globals_read(function: FunctionType) -> Iterator[tuple[str, object]]:
    """Yield each global that this one function reads, even if it belongs to a library."""
    return _paths(function.__code__, function.__globals__, set())


def callables_in(value: Any) -> list[Any]:
    items = [value]
    if type(value) in (list, tuple):
        items = list(value[:MOST_ITEMS])
    functions = []
    methods = []
    for item in filter(callable, items):
        if isinstance(item, type):
            methods += entry_points(item)
        else:
            functions.append(item)
    return functions + methods


def entry_points(owner: Any) -> list[Any]:
    """Return the methods of a user's model that a library such as Flax calls."""
    kind = owner
    if not issubclass(type(owner), type):
        kind = type(owner)
    found = (class_attribute(kind, name) for name in ("__call__", "setup"))
    return [method for method in found if isinstance(method, FunctionType)]


def _mutable_defaults(function: FunctionType) -> dict[str, object]:
    code = function.__code__
    names = reversed(code.co_varnames[: code.co_argcount])
    defaults = zip(names, reversed(function.__defaults__ or ()), strict=False)
    every = dict(defaults) | (function.__kwdefaults__ or {})
    return {name: value for name, value in every.items() if not isinstance(value, IMMUTABLE)}


def bound_values(function: Any) -> Iterator[object]:
    """Yield the values bound to this object: its closure, `self` or a partial's arguments."""
    if isinstance(function, functools.partial):
        yield from (*function.args, *function.keywords.values())
    if isinstance(function, MethodType):
        yield function.__self__
    for layer in users_layers(function):
        yield from closure(layer).values()


def closure(function: FunctionType) -> dict[str, object]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # the variable has no value yet
            found[name] = cell.cell_contents
    return found


def users_layers(function: Any) -> list[FunctionType]:
    return [layer for layer in layers(function) if not is_library(layer.__code__.co_filename)]


def _paths(code: CodeType, names: dict[str, Any], outer: set[str]) -> Iterator[tuple[str, object]]:
    """Yield each `name`, `name.attribute` or `name["item"]` that the code only reads."""
    steps = instructions(code)
    loads, written = _loads_and_stores(code)
    on_host: set[int | None] = set()
    for at, name in loads:
        if at in on_host:
            continue
        step = steps[at]
        if not ((step.opname == "LOAD_GLOBAL" or name in outer) and name in names):
            # A local import.
            if name in _CALLBACKS:
                on_host |= {_first_argument(steps, at)}
            continue
        if step.opname.startswith("LOAD_FAST") and _makes_closure(steps[at:]):
            continue
        if name not in written or is_key(names[name]):
            path, value = _follow(name, names[name], steps[at + 1 :])
            if _is_a_callback(value):
                on_host |= {_first_argument(steps, at)}
            yield path, value
    left_out = {steps[at].argval for at in on_host if at is not None}
    for constant in code.co_consts:
        if isinstance(constant, CodeType) and not {constant, constant.co_name} & left_out:
            yield from _paths(constant, names, outer & {*constant.co_freevars})


@functools.lru_cache(maxsize=512)
def _loads_and_stores(code: CodeType) -> tuple[list[tuple[int, str]], set[str]]:
    """Return the (index, name) of each load of a variable that may come from outside the code.

    Also return the names of the global and closure variables that the code assigns to.
    """
    own_variables = set(code.co_varnames[code.co_argcount + code.co_kwonlyargcount :])
    loads = []
    written = set()
    for at, step in enumerate(instructions(code)):
        if step.opname in ("STORE_GLOBAL", "STORE_DEREF"):
            written.add(step.argval)
        elif step.opname.startswith(_LOADS_VARIABLE):
            name = step.argval
            if not isinstance(name, str):  # from Python 3.13, one instruction can load two locals
                name = name[-1]
            if name not in own_variables or name in _CALLBACKS:
                loads.append((at, name))
    return loads, written


def forget_code() -> None:
    """Free what we have learned about code objects, and the references to those objects."""
    instructions.cache_clear()
    _loads_and_stores.cache_clear()


def _is_a_callback(value: object) -> bool:
    return (
        isinstance(value, FunctionType)
        and value.__name__ in _CALLBACKS
        and str(value.__module__).startswith("jax.")
    )


def _first_argument(steps: tuple[Step, ...], call: int) -> int | None:
    """Return which instruction loads the first argument of the function at index `call`."""
    for at in range(call + 1, len(steps)):
        is_name = steps[at].opname.startswith(_LOADS_VARIABLE)
        if isinstance(steps[at].argval, CodeType) or (is_name and not _makes_closure(steps[at:])):
            return at
    return None


def _makes_closure(steps: tuple[Step, ...]) -> bool:
    """Return whether these instructions build a closure.

    From Python 3.13, they look like ordinary loads.
    """
    rest = itertools.dropwhile(lambda step: step.opname.startswith("LOAD_FAST"), steps)
    return next(rest).opname == "BUILD_TUPLE" and isinstance(next(rest).argval, CodeType)


def attribute_of(owner: Any, name: str) -> Any:
    """Return an attribute without running any of the user's properties."""
    if type(owner) is ModuleType and name in vars(owner):
        return vars(owner)[name]
    attribute = inspect.getattr_static(owner, name, MISSING)
    if attribute is MISSING and _has_getattr(owner):
        return DYNAMIC
    if isinstance(attribute, MemberDescriptorType | _TUPLE_FIELD) or is_generator(owner):
        return getattr(owner, name, MISSING)
    is_method = class_attribute(type(owner), name) is attribute
    if is_method and isinstance(attribute, FunctionType):
        return MethodType(attribute, owner)
    if is_method and isinstance(attribute, property) and isinstance(attribute.fget, FunctionType):
        return MethodType(attribute.fget, owner)
    return attribute


def _has_getattr(owner: Any) -> bool:
    if isinstance(owner, ModuleType):  # a library uses this only to import a part of itself late
        names = object.__getattribute__(owner, "__dict__")
        return "__getattr__" in names and not is_library(str(names.get("__file__", "<frozen ")))
    return hasattr(type(owner), "__getattr__") and not is_frameworks(owner)


def _follow(name: str, value: Any, steps: tuple[Step, ...]) -> tuple[str, object]:
    step, following = [*steps[:2], *steps[-1:]][:2]
    # A method may be a property, whose result we do not know.
    if isinstance(value, MethodType) or value is DYNAMIC:
        return name, value
    if step.opname in LOADS_ATTRIBUTE and not hasattr(type(value), "dtype"):
        if type(value) is dict and step.argval == "get" and following.opname == "LOAD_CONST":
            return f"{name}[{following.argval!r}]", value.get(following.argval)
        if type(value) is dict and step.argval in ("get", "items", "keys", "values"):
            return name, value
        return _follow(f"{name}.{step.argval}", attribute_of(value, step.argval), steps[1:])
    if step.opname in ("COPY", "STORE_ATTR") or (
        following.opname in ("COPY", "STORE_SUBSCR") and step.opname.startswith("LOAD")
    ):
        return name, MISSING  # `counts[key] += 1` and `counts.traces += 1` write to it
    subscripted = following.opname == "BINARY_SUBSCR" or following.argrepr == "[]"
    if step.opname == "LOAD_CONST" and subscripted and type(value) is dict:
        return _follow(f"{name}[{step.argval!r}]", value.get(step.argval, MISSING), steps[2:])
    return name, value
