"""The format in which events leave a process. docs/formats.md describes it."""

import json
from collections.abc import Iterator
from dataclasses import MISSING, fields, is_dataclass
from typing import Any

from warmcache.model import capture, events
from warmcache.model.capture import Record

_TYPES: dict[str, Any] = {
    name: kind for name, kind in (vars(events) | vars(capture)).items() if is_dataclass(kind)
}
_DEFAULTS = {kind: {each.name: each.default for each in fields(kind)} for kind in _TYPES.values()}


def encode(data: object) -> str:
    return json.dumps(data, default=_as_object, separators=(",", ":"))


def decode(text: str | bytes) -> Any:
    return json.loads(text, object_hook=_from_object)


def as_line(record: Record) -> bytes:
    return f"{encode(record)}\n".encode()


def from_lines(content: bytes) -> Iterator[Record]:
    """Decode the complete lines.

    A last line with no newline is skipped, because its process is still writing it or has died.
    """
    return map(decode, content.split(b"\n")[:-1])


def _as_object(value: Any) -> object:
    if type(value) not in _DEFAULTS:
        return str(value)  # such as a symbolic size
    given = {
        name: getattr(value, name)
        for name, default in _DEFAULTS[type(value)].items()
        if default is MISSING or getattr(value, name) != default
    }
    return {"@": type(value).__name__, **given}


def _from_object(found: dict[str, Any]) -> object:
    values = {name: _frozen(value) for name, value in found.items() if name != "@"}
    return _TYPES[found["@"]](**values) if "@" in found else values


def _frozen(value: object) -> object:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
