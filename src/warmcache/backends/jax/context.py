"""The active settings, which are part of JAX's key as the arguments are."""

from typing import Any

from jax._src import config

from warmcache.model.events import MESH, Changes, Value
from warmcache.values.describing import describe
from warmcache.values.texts import setting_text, without_outside_strings

_config: Any = config
_TRANSIENT = ("axis_env_state", "check_vma")  # JAX sets these itself, while it transforms
# For a JAX that does not name the parts of its context: the usual ones.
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
    mesh = setting[-1] if type(setting) is tuple and setting else setting  # `with mesh:` stacks
    if not (sizes := getattr(mesh, "shape_tuple", ())):
        return Value(MESH, "none")
    how = " in a with-mesh block" if name == "mesh_context_manager" else ""  # unlike `set_mesh`
    return Value(MESH, without_outside_strings(str(dict(sizes))) + how)


_first = _settings()


def in_force() -> Changes:
    """Only those that differ from the first that were seen, which keeps an event small."""
    changed = [
        (_value(name, _first[name]), _value(name, setting))
        for name, setting in _settings().items()
        if name in _first and name not in _TRANSIENT and setting != _first[name]
    ]
    return tuple((old, new) for old, new in changed if old != new)
