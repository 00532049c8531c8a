"""Read the state of JAX's persistent cache."""

import os
from types import FrameType
from typing import Any

import jax
import jaxlib.version
from jax._src import compilation_cache

from warmcache.observe.events import DiskSettings, Lookup


def disk_settings() -> DiskSettings:
    config: Any = jax.config
    cache: Any = compilation_cache._cache
    configured = config.jax_compilation_cache_dir
    return DiskSettings(
        enabled=config.jax_enable_compilation_cache,
        configured=str(configured) if configured else None,
        environment_variable=os.environ.get("JAX_COMPILATION_CACHE_DIR") or None,
        in_use=None if cache is None else str(cache._path),
        min_seconds=config.jax_persistent_cache_min_compile_time_secs,
        min_bytes=config.jax_persistent_cache_min_entry_size_bytes,
    )


def start_lookup(request: FrameType) -> Lookup | None:
    """Describe the look-up that `compile_or_get_cached`, in frame `request`, is about to make."""
    settings = disk_settings()
    if not (settings.configured or settings.in_use):
        return None
    key, backend = request.f_locals["cache_key"], request.f_locals["backend"]
    folder = getattr(compilation_cache._cache, "path", settings.configured)
    environment = {
        "jaxlib": jaxlib.version.__version__,
        "the backend": f"{backend.platform} {backend.platform_version}",
        "the device": ", ".join(map(str, request.f_locals["devices"].flat)),
        "XLA_FLAGS": " ".join(sorted(os.environ.get("XLA_FLAGS", "").split())),
    }
    return Lookup(key, os.path.exists(os.path.join(str(folder), f"{key}-cache")), environment)
