"""Read JAX's active settings, which are part of its cache key."""

from typing import Any

from jax._src import config

from warmcache.model.events import MESH, Changes, Value
from warmcache.values.descriptions import describe
from warmcache.values.redaction import setting_text, without_outside_strings

_config: Any = config
_TRANSIENT = ("axis_env_state", "check_vma")  # JAX sets these during a transformation
# The common settings, for a version of JAX that does not name the parts of its trace context.
_USUAL = {
    "mesh_context_manager": "mesh_context_manager",
    "abstract_mesh_context_manager": "abstract_mesh_context_manager",
    "jax_default_matmul_precision": "default_matmul_precision",
    "jax_default_device": "default_device",
    "jax_enable_x64": "enable_x64",
    "jax_numpy_dtype_promotion": "numpy_dtype_promotion",
    "jax_numpy_rank_promotion": "numpy_rank_promotion",
    "jax_threefry_partitionable": "threefry_partitionable",
}


def _settings() -> dict[str, Any]:
    if hasattr(config, "trace_context_names"):
        return dict(zip(_config.trace_context_names(), _config.trace_context(), strict=True))
    return {name: getattr(config, attribute).value for name, attribute in _USUAL.items()}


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


_first = _settings()


def changed_settings() -> Changes:
    """Return the settings that differ from the first ones that we saw, to keep the event small."""
    changed = [
        (_value(name, _first[name]), _value(name, setting))
        for name, setting in _settings().items()
        if name in _first and name not in _TRANSIENT and setting != _first[name]
    ]
    return tuple((old, new) for old, new in changed if old != new)
