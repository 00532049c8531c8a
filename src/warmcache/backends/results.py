"""Compare the result of cached code with that of fresh code, for `verify`."""

import numbers
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from warmcache.model.checks import Outcome
from warmcache.values.descriptions import describe

Match = Literal["equal", "rounded", "different", "unknown"]
_ROUNDING = 1000  # a difference of up to this many times a float's precision may be from rounding
_LARGEST_ROUNDING = 0.02  # as a share of the value, for types with a low precision


def unconfirmed(reason: str) -> tuple[Outcome, str]:
    return "unconfirmed", f"its cached code differs from the fresh code, but {reason}"


def judge(old: Mapping[str, Any], new: Mapping[str, Any]) -> tuple[Outcome, str]:
    """Compare what two versions of the code gave. Each key says what its value is."""
    found = {name: {*_matches(old[name], new[name])} for name in old}
    for name in (name for name in found if "different" in found[name]):
        was, now = _text(old[name]), _text(new[name])
        if was == now:
            return "stale", f"{name} is different with a fresh compile"
        return "stale", f"{name} is `{was}` with the cached code, but `{now}` with a fresh compile"
    if any("unknown" in each for each in found.values()):
        return unconfirmed("warmcache cannot compare the type of the result or of an argument")
    if any("rounded" in each for each in found.values()):
        return unconfirmed("the results differ so little that the cause may be rounding")
    return "same-result", ""


def _matches(old: Any, new: Any) -> Iterator[Match]:
    if isinstance(old, np.ndarray | np.generic | numbers.Number):
        yield _match_of_arrays(np.asarray(old), np.asarray(new))
    elif old is None or isinstance(old, str | bytes | type | set):
        yield "equal" if type(old) is type(new) and old == new else "different"
    elif isinstance(old, Mapping) and isinstance(new, Mapping):
        yield from _matches([*old.items()], [*new.items()])
    elif isinstance(old, Sequence) and isinstance(new, Sequence):
        yield "equal" if len(old) == len(new) else "different"
        for pair in zip(old, new, strict=False):
            yield from _matches(*pair)
    else:
        yield "different" if isinstance(new, type) else "unknown"  # a type is that of an exception


def _match_of_arrays(old: Any, new: Any) -> Match:
    if old.shape != new.shape:
        return "different"
    if not {old.dtype.kind, new.dtype.kind} <= {*"fc"}:
        is_equal = old.tobytes() == new.tobytes() or old.tolist() == new.tolist()
        return "equal" if is_equal else "different"
    if np.array_equal(old, new, equal_nan=True):
        return "equal"
    precision = float(np.finfo(old.dtype).eps)
    share = min(_ROUNDING * precision, _LARGEST_ROUNDING)
    near_zero = precision * np.abs(old[np.isfinite(old)]).max(initial=0)
    return "rounded" if np.allclose(old, new, share, near_zero, equal_nan=True) else "different"


def _text(value: Any) -> str:
    return f"an error, {value.__name__}" if isinstance(value, type) else describe(value)
