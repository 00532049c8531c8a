"""Read the state of JAX's persistent cache."""

import hashlib
import inspect
import os
import re
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any

import jax
import jaxlib.version
from jax._src import cache_key, compilation_cache, compiler, distributed, lru_cache, xla_bridge

from warmcache.backends.jax.events import Finished, details, jax_frames, listen, underway
from warmcache.backends.jax.jaxprs import steps_of
from warmcache.backends.patching import Call
from warmcache.backends.probe import Probe
from warmcache.model.events import DiskSettings, Lookup
from warmcache.values.redaction import setting_text

_CHECKS_CONTENTS = "jax_compilation_cache_check_contents"
_CALLBACKS_PREVENT_SAVING = "host_callbacks" in inspect.signature(compiler._cache_write).parameters
# These variables do not affect a cache key.
_SAME_PROGRAM = re.compile("CACHE|LOG|EXPLAIN|TRACEBACK")


class _Hashing(threading.local):
    def __init__(self) -> None:
        self.parts: dict[str, str] = {}


_hashing = _Hashing()


def install(probe: Probe) -> None:
    disk_settings()  # if a setting cannot be read, fail now instead of at the first compile
    probe.observe(cache_key, "_log_cache_key_hash", _on_key_part)
    probe.observe(compiler, "_cache_write", _on_write)
    probe.observe(lru_cache.LRUCache, "put", _on_put)
    listen(probe, "register_event_listener", "unregister_event_listener", _on_event)
    probe.contribute(details, _describe)


def _on_key_part(call: Call) -> Iterator[None]:
    hash_so_far, part, *_ = call.args
    _hashing.parts[part] = hash_so_far.hexdigest()[:12]
    yield


def _on_event(name: str, **_: Any) -> None:
    if name.endswith("/compile_requests_use_cache"):
        underway.lookup = _start_lookup(jax_frames()["compile_or_get_cached"])
    elif lookup := underway.lookup:
        lookup.hit |= name.endswith("/cache_hits")
        lookup.written |= name.endswith("/cache_misses")  # JAX sends this when it writes an entry


def _without_credentials(folder: object) -> str | None:
    if not folder:
        return None
    text = str(folder)
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", text) if "://" in text else text


def disk_settings() -> DiskSettings:
    config: Any = jax.config
    cache: Any = compilation_cache._cache
    return DiskSettings(
        enabled=config.jax_enable_compilation_cache,
        configured=_without_credentials(config.jax_compilation_cache_dir),
        environment_variable=_without_credentials(os.environ.get("JAX_COMPILATION_CACHE_DIR")),
        in_use=None if cache is None else _without_credentials(cache._path),
        min_seconds=config.jax_persistent_cache_min_compile_time_secs,
        min_bytes=config.jax_persistent_cache_min_entry_size_bytes,
        max_bytes=config.jax_compilation_cache_max_size,
        can_lock=getattr(lru_cache, "filelock", None) is not None,
        rank=distributed.global_state.process_id,
        is_keyed_by_rank=_is_keyed_by_rank(),
    )


def _is_keyed_by_rank() -> bool:
    job = distributed.global_state
    is_a_peer = bool(job.client and job.process_id) and xla_bridge.backends_are_initialized()
    return is_a_peer and jax.__version_info__ < (0, 12, 2) and jax.default_backend() == "cpu"


def _start_lookup(request: FrameType) -> Lookup | None:
    """Describe the lookup that `compile_or_get_cached` is about to make in the frame `request`."""
    settings = disk_settings()
    if not (settings.configured or settings.in_use):
        return None
    key, backend = request.f_locals["cache_key"], request.f_locals["backend"]
    environment = {
        "jaxlib": jaxlib.version.__version__,
        "JAX": jax.__version__,
        "the backend": f"{backend.platform} {backend.platform_version}",
        "the device": ", ".join(map(str, request.f_locals["executable_devices"])),
        "XLA_FLAGS": setting_text(" ".join(sorted(os.environ.get("XLA_FLAGS", "").split()))),
    }
    for name, value in os.environ.items():
        if name.startswith("JAX_") and not _SAME_PROGRAM.search(name):
            environment[name] = setting_text(value)
    file = _entry_file(key)
    lookup = Lookup(
        key, os.path.exists(file), environment, file=file, key_parts=dict(_hashing.parts)
    )
    lookup.is_forced = lookup.existed and jax.config.values.get(_CHECKS_CONTENTS, False)
    return lookup


def _entry_file(key: str) -> str:
    """Return the path of the entry's file, or "" if the cache is remote."""
    folder = str(getattr(compilation_cache._cache, "path", disk_settings().configured))
    return "" if "://" in folder else os.path.abspath(os.path.join(folder, f"{key}-cache"))


def _on_write(call: Call) -> Iterator[None]:
    yield
    if not (lookup := underway.lookup):
        return
    lookup.compile_seconds = call.argument(1, "compile_time_secs")
    lookup.file = _entry_file(lookup.key)  # the first lookup began before JAX opened the cache
    if lookup.written and lookup.file and not os.path.exists(lookup.file):
        lookup.written, lookup.error = False, "writing its entry there failed"


def _on_put(call: Call) -> Iterator[None]:
    yield
    cache, entry = call.args[0], call.argument(2, "value")
    if (lookup := underway.lookup) and cache.eviction_enabled:
        if len(entry) > cache.max_size:
            lookup.capped_by = "size"
        elif isinstance(call.error, FileNotFoundError) and os.path.isdir(cache.path):
            lookup.capped_by = "older-entries"  # they lack the file that records their last use


def _describe(finished: Finished) -> None:
    event = finished.event
    event.settings = disk_settings()
    compiling = finished.frames.get("_cached_compilation")
    if _CALLBACKS_PREVENT_SAVING and compiling and compiling.f_locals["host_callbacks"]:
        event.obstacle = "callback"
    if not (lookup := event.lookup):
        return
    line = re.sub(r"(?<=^<cell>)\[\d+\]", "", event.where)  # cell numbers change in a new kernel
    asked = finished.request or (event.function, line, event.signature)
    lookup.request = hashlib.sha256(re.sub(r" at 0x\w+", "", repr(asked)).encode()).hexdigest()[:16]
    if finished.jaxpr is not None and not lookup.hit:
        lookup.steps = steps_of(finished.jaxpr)
