"""Describe a call's arguments in the way that JAX's memory cache compares them."""

import functools
import inspect
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import jax

from warmcache.backends.jax.internals import JitCall
from warmcache.model.keys import Array, Value
from warmcache.values.descriptions import compares_by_identity, described, unique_parts
from warmcache.values.functions import hashed
from warmcache.values.redaction import shown, without_outside_strings, without_outside_words

_IN_TREES = {"CustomNode", "namedtuple", "Partial", "OrderedDict", "defaultdict", "function", "at"}
_IN_TREES |= {"an", "array", "by", "keyword", "static"}
_MOST_PARTS = 64


@dataclass(frozen=True)
class Arguments:
    """The arguments of one call, by name."""

    statics: dict[str, Any]
    traced: dict[str, Any]
    containers: tuple[Value, ...]
    # JAX's name for an array -> the user's name.
    names: dict[str, str] = field(default_factory=dict)
    wrapper: str = ""  # the library that decided which arguments are static, if any


def as_array(name: str, aval: Any, value: Any = None) -> Array:
    placement = "uncommitted"
    is_sharded = False
    is_placed = isinstance(value, jax.ShapeDtypeStruct) and value.sharding is not None
    is_committed = not isinstance(value, jax.core.Tracer) and getattr(value, "committed", False)
    if is_committed or (is_placed and _has_devices(value.sharding)):
        sharding = value.sharding
        (device, *others) = value.sharding.device_set
        is_sharded = bool(others)
        if is_sharded or hasattr(sharding, "mesh"):
            placement = f"committed to {sharding}"
        else:
            placement = f"committed to {device}"
    shape = getattr(aval, "shape", ())
    dtype = getattr(aval, "dtype", aval)
    is_weak = getattr(aval, "weak_type", False)
    return Array(name, shape, _dtype_text(dtype), is_weak, placement, is_sharded)


@functools.lru_cache(maxsize=64)  # NumPy is slow to format a dtype
def _dtype_text(dtype: Any) -> str:
    return str(dtype)


def _has_devices(sharding: Any) -> bool:
    return not isinstance(getattr(sharding, "mesh", None), jax.sharding.AbstractMesh)


def inputs_of(jaxpr: Any, values: Iterable[Any]) -> tuple[Array, ...]:
    names = jaxpr.jaxpr.debug_info.safe_arg_names(len(jaxpr.in_avals))
    inputs = enumerate(zip(names, jaxpr.in_avals, values, strict=True))
    return tuple(as_array(name or f"input {n}", *rest) for n, (name, *rest) in inputs)


def types_text(avals: Iterable[Any]) -> str:
    return ", ".join(as_array("", aval).type for aval in avals)


def safe_array(array: Array, names: Mapping[str, str] | None = None) -> Array:
    """Return the array with private strings hidden. Its name can contain the keys of a dict."""
    name = (names or {}).get(array.name, array.name)
    name, placement = map(without_outside_strings, (name, array.placement))
    if (name, placement) == (array.name, array.placement):
        return array
    return replace(array, name=name, placement=placement)


def as_static(name: str, value: Any) -> Value:
    kind = f"{type(value).__qualname__} {hash(value)}"
    return described(
        name,
        value,
        kind,
        by_identity=compares_by_identity(value),
        is_number=type(value) in (int, float, complex),
        unique_parts=tuple(itertools.islice(unique_parts(name, value), _MOST_PARTS)),
    )


def as_container(name: str, value: Any, by_keyword: bool) -> Value:
    structure = jax.tree.structure(value)
    tree = str(structure).removeprefix("PyTreeDef(").removesuffix(")")
    text = tree
    if tree == "*":
        text = "an array"
    if by_keyword:
        text += " (by keyword)"
    nodes = tuple(re.findall(r"CustomNode\((\w+)", tree))
    if not nodes:
        return Value(name, text)
    parts = itertools.islice(_unique_static_parts(name, value, structure), _MOST_PARTS)
    return Value(name, text, nodes=nodes, unique_parts=tuple(parts))


def _unique_static_parts(name: str, value: Any, structure: Any) -> Iterator[Value]:
    """Yield the unique parts of a pytree's static data, each with the best name that we know."""
    attributes = inspect.getattr_static(value, "__dict__", None) and vars(value)
    names = {str(id(item)): f"{name}.{shown(key)}" for key, item in (attributes or {}).items()}
    pending = [structure]
    for node in pending:  # the list grows during the loop
        pending += node.children()
        if node.node_data():
            for part in unique_parts("", node.node_data()[1]):
                yield replace(part, name=names.get(part.fingerprint, ""))


def safe_container(container: Value) -> Value:
    """Return the container with addresses and private words removed from its text.

    The fingerprint still includes the addresses, to distinguish two containers that look the same.
    """
    text = without_outside_words(re.sub(r" at 0x\w+", "", container.text), _IN_TREES)
    return replace(container, text=text, fingerprint=hashed(container.text))


def static_arguments(call: JitCall) -> dict[str, Any]:
    positions, names = call.statics
    if not (positions or names):
        return {}
    positions = tuple(n + len(call.args) if n < 0 else n for n in positions)
    return {
        name: value
        for position, name, value in named_arguments(call.signature, call.args, call.kwargs)
        if position in positions or (position is None and name in names)
    }


def split_arguments(call: JitCall) -> Arguments:
    statics = static_arguments(call)
    traced = {}
    containers = []
    for position, name, value in named_arguments(call.signature, call.args, call.kwargs):
        by_keyword = position is None
        if name in statics:
            containers.append(Value(name, "static (by keyword)" if by_keyword else "static"))
        else:
            traced[name] = value
            containers.append(as_container(name, value, by_keyword))
    return Arguments(statics, traced, tuple(containers))


def named_arguments(
    signature: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Iterator[tuple[int | None, str, Any]]:
    if signature:
        parameters = signature.parameters.values()
    else:
        parameters = ()
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    for position, value in enumerate(args):
        if position < len(names):
            yield position, names[position], value
        else:
            yield position, f"args[{position}]", value
    for name in sorted(kwargs):
        if name in getattr(signature, "parameters", ()):
            yield None, name, kwargs[name]
        else:
            yield None, shown(name), kwargs[name]
