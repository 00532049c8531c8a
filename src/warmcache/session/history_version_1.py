"""Read stored runs of format version 1, and hide the strings that they stored as plain text."""

import re
from typing import Any

from warmcache.model.events import Event
from warmcache.model.keys import Key, Value
from warmcache.model.lookups import AtEnd, LoadedEntry, Lookup
from warmcache.values.redaction import hidden, setting_text

_OF_LOOKUP = "key hit written file digest request key_parts"
# We can no longer tell which strings were in the source code, so we keep only numbers.
_NUMBERS = re.compile(
    r"(?:[-+\d.,()\[\] ej]|array|Array|dtype=|np\.|u?int|b?float|bool|True|False|None|nan|inf)*"
)


def events_of_version_1(entries: list[dict[str, Any]]) -> list[Event]:
    """Convert stored entries to events.

    Each jaxpr's text is dropped, because it can contain strings.
    """
    return [
        Event(
            entry["framework"],
            entry["function"],
            "",
            "disk" if entry["hit"] else "compiled",
            0.0,
            "",
            interpreter=entry["process"],
            key=Key(
                "",
                None,
                captured=tuple(_scrubbed(*each) for each in entry["captured"]),
                callees=tuple(Value(*each) for each in entry["callees"]),
                options=tuple(Value(*each) for each in entry["options"]),
            ),
            lookup=Lookup(
                existed=entry["hit"],
                environment=_environment(entry["environment"]),
                loaded=LoadedEntry(newer_files=tuple(entry["newer_files"])),
                at_end=AtEnd(entry["sources"], entry["inputs"]),
                **{name: entry[name] for name in _OF_LOOKUP.split()},
            ),
        )
        for entry in entries
    ]


def _scrubbed(name: str, text: str, fingerprint: str) -> Value:
    return Value(name, text if _NUMBERS.fullmatch(text) else hidden(text.strip("'")), fingerprint)


def _environment(stored: dict[str, str]) -> dict[str, str]:
    return {
        name: setting_text(value) if name.startswith(("JAX_", "XLA_")) else value
        for name, value in stored.items()
    }
