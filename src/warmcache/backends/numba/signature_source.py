"""Write a signature as text that `dispatcher.compile` accepts, for advice that can be pasted."""

from collections.abc import Sequence
from typing import Any

from numba.core import types


def signature_source(arguments: Sequence[Any]) -> str:
    """Return the signature as source code, or "" if a type has no simple form, as for a record."""
    try:
        return f"({', '.join(map(_source, arguments))}{',' if len(arguments) == 1 else ''})"
    except ValueError:
        return ""


def _source(kind: Any) -> str:
    if type(kind) in (types.Integer, types.Float, types.Complex):
        return str(kind)
    if type(kind) is types.Array and kind.aligned:
        if not (kind.mutable and kind.ndim):
            options = f"{kind.ndim}, '{kind.layout}', readonly={not kind.mutable}"
            return f"Array({_source(kind.dtype)}, {options})"
        axes = [":"] * kind.ndim
        if kind.layout != "A":
            axes[-1 if kind.layout == "C" else 0] = "::1"
        return f"{_source(kind.dtype)}[{', '.join(axes)}]"
    if type(kind) in (types.Tuple, types.UniTuple):
        return f"Tuple([{', '.join(map(_source, kind.types))}])"
    if type(kind) is types.Omitted and type(kind.value) in (type(None), bool, int):
        return f"Omitted({kind.value})"
    for name in ("boolean", "none", "unicode_type"):
        if kind == getattr(types, name):
            return name
    raise ValueError(kind)
