"""The format in which events leave a process."""

import dataclasses
import random
import types
import typing

import pytest

from warmcache.model.capture import Extra, Record
from warmcache.model.encoding import as_line, from_lines

pytestmark = [pytest.mark.any_jax, pytest.mark.any_numba, pytest.mark.quick]

TEXTS = ["", "plain", "two\nlines\r", "é\u2028", '"\\', "\udcff"]


def made_up(kind, generator, depth=0):
    origin, inner = typing.get_origin(kind), typing.get_args(kind)

    def another(of):
        return made_up(of, generator, depth + 1)

    few = range(generator.randrange(3 if depth < 5 else 1))
    if dataclasses.is_dataclass(kind):
        return kind(**{name: another(of) for name, of in typing.get_type_hints(kind).items()})
    if origin in (types.UnionType, typing.Union):
        return another(generator.choice(inner))
    if origin is tuple:
        return tuple(another(inner[0]) for _ in few) if ... in inner else tuple(map(another, inner))
    if origin is dict:
        return {another(inner[0]): another(inner[1]) for _ in few}
    plain = {str: TEXTS, int: [0, -7, 2**70], float: [0.0, 1e-9], bool: [True, False]}
    return generator.choice(inner if origin is typing.Literal else plain.get(kind, [None]))


def test_records_come_back_as_they_were_wherever_the_file_is_cut():
    generator = random.Random(0)
    stored = typing.Union[tuple(kind for kind in typing.get_args(Record) if kind is not Extra)]  # noqa: UP007
    records = [made_up(stored, generator) for _ in range(200)]
    content = b"".join(map(as_line, records))
    assert list(from_lines(content)) == records
    for length in generator.sample(range(len(content)), 10):
        assert list(from_lines(content[:length])) == records[: content[:length].count(b"\n")]
