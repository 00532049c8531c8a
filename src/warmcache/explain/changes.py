"""Why one call missed the memory cache: how its key differs from the closest earlier one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from warmcache.observe.events import Event, Key, Value

NEIGHBOURS = 16  # how far back to compare, so that many events stay cheap
_WIDEST = 70


@dataclass(frozen=True)
class Change:
    cause: str
    text: str


NEW_FUNCTION = Change(
    "new-function", "it is a new function object, and JAX's cache belongs to the object"
)
NEW_DISPATCHER = Change(
    "new-function", "it was decorated again, and Numba keeps the code in the decorated object"
)
UNKNOWN = Change("unknown", "the cause is unknown, for neither it nor its argument types changed")


def why_compiled(event: Event, earlier: Sequence[Event]) -> list[Change]:
    """What changed since the most similar event in `earlier`. Empty for a first compile."""
    new = event.key
    if new is None:
        return []
    keys = [e.key for e in earlier if e.key and e.key.definition == new.definition][-NEIGHBOURS:]
    if not keys:
        return []
    same_object = [key for key in keys if key.identity == new.identity]
    closest = min((list(_changes(key, new)) for key in reversed(same_object or keys)), key=len)
    renewed = NEW_DISPATCHER if event.framework == "numba" else NEW_FUNCTION
    return closest or [UNKNOWN if same_object else renewed]


def contrast(name: str, old: str, new: str) -> str:
    """`name was old and is now new`, with long texts cut down to where they part."""
    if max(len(old), len(new)) > _WIDEST:
        parting = next(n for n in count() if n >= len(old) or old[n : n + 1] != new[n : n + 1])
        start = max(0, parting - _WIDEST // 3)
        old, new = (
            "..." * bool(start) + text[start:][:_WIDEST] + "..." * (len(text) > start + _WIDEST)
            for text in (old, new)
        )
    return f"{name} was `{old}` and is now `{new}`"


def value_change(old: Value, new: Value) -> str:
    if old.text == new.text:
        return f"`{old.name}` has changed"
    return contrast(f"`{old.name}`", old.text, new.text)


def _type_changes(old: Key, new: Key) -> Iterator[Change]:
    for was, now in zip(old.types, new.types, strict=False):
        text = contrast(f"`{now.name}`", was.text, now.text)
        if was.element != now.element:
            yield Change("dtype", text)
        elif was.extent != now.extent:
            yield Change("shape", text)
        elif was.layout != now.layout:
            yield Change("layout", text)


def _changes(old: Key, new: Key) -> Iterator[Change]:
    yield from _type_changes(old, new)
    before, after = ({value.name: value.text for value in key.containers} for key in (old, new))
    for name in before | after:
        if before.get(name) != after.get(name):
            was, now = before.get(name, "left out"), after.get(name, "left out")
            yield Change("pytree", contrast(f"`{name}`", was, now))
    statics = {value.name: value for value in old.statics}
    for value in new.statics:
        if (static := statics.get(value.name, value)) != value:
            text = contrast(f"static `{value.name}`", static.text, value.text)
            if static.text == value.text:
                text = f"static `{value.name}` prints the same, but does not compare equal"
            yield Change("static-arg", text)
    arrays = {array.name: array for array in old.arrays}
    for array in new.arrays:
        previous = arrays.get(array.name, array)
        types = contrast(f"`{array.name}`", previous.type, array.type)
        if previous.shape != array.shape:
            yield Change("shape", types)
        if previous.dtype != array.dtype:
            yield Change("dtype", types)
        elif previous.weak != array.weak:
            yield Change("weak-type", f"{types} (~ marks a weak type)")
        if previous.placement != array.placement:
            text = f"`{array.name}` was {previous.placement} and is now {array.placement}"
            yield Change("placement", text)
