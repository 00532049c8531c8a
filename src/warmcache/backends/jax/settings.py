"""Read JAX's active settings, which are part of its cache key."""

from typing import Any

from warmcache.backends.jax.internals import active_settings
from warmcache.model.keys import MESH, Changes, Value
from warmcache.values.descriptions import describe
from warmcache.values.redaction import setting_text, without_outside_strings


def _value(name: str, setting: Any) -> Value:
    if not name.endswith("mesh_context_manager"):
        return Value(name, setting_text(setting) if type(setting) is str else describe(setting))
    # `with mesh:` keeps a stack of meshes.
    mesh = setting[-1] if type(setting) is tuple and setting else setting
    if not (sizes := getattr(mesh, "shape_tuple", ())):
        return Value(MESH, "none")
    # This is a different cache key from `set_mesh`.
    how = " in a with-mesh block" if name == "mesh_context_manager" else ""
    return Value(MESH, without_outside_strings(str(dict(sizes))) + how)


_first = active_settings()


def changed_settings() -> Changes:
    """Return the settings that differ from the first ones that we saw, to keep the event small."""
    changed = [
        (_value(name, _first[name]), _value(name, setting))
        for name, setting in active_settings().items()
        if name in _first and setting != _first[name]
    ]
    return tuple((old, new) for old, new in changed if old != new)
