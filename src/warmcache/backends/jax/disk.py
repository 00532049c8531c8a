"""Read the state of JAX's persistent cache."""

import functools
import hashlib
import os
import re
import threading
from collections.abc import Iterator
from typing import Any

import jax
import jaxlib.version

from warmcache.backends.jax import internals
from warmcache.backends.jax.events import Finished, details, listen, underway
from warmcache.backends.jax.jaxprs import steps_of
from warmcache.backends.patching import Call
from warmcache.backends.probe import Probe
from warmcache.model.events import DiskState
from warmcache.model.lookups import DiskSettings, Lookup
from warmcache.model.wording import CELL
from warmcache.values.redaction import setting_text

_CHECKS_CONTENTS = "jax_compilation_cache_check_contents"
# These variables do not affect a cache key.
_SAME_PROGRAM = re.compile("CACHE|LOG|EXPLAIN|TRACEBACK")


class _Hashing(threading.local):
    def __init__(self) -> None:
        self.parts: dict[str, str] = {}
        self.target: tuple[Any, Any] = (None, ())  # the backend and the devices


_hashing = _Hashing()
# The settings rarely change, so consecutive events share one object.
_shared_settings = functools.lru_cache(maxsize=1, typed=True)(DiskSettings)


def install(probe: Probe) -> None:
    internals.check("disk")
    disk_settings()  # if a setting cannot be read, fail now instead of at the first compile
    probe.precede(*internals.KEY_PART.target, _on_key_part)
    probe.observe(*internals.WRITE.target, _on_write)
    probe.observe(*internals.PUT.target, _on_put)
    listen(probe, "register_event_listener", "unregister_event_listener", _on_event)
    probe.contribute(details, _describe)


def _on_key_part(hash_so_far: Any, part: str, *_: Any) -> None:
    _hashing.parts[part] = hash_so_far.hexdigest()[:12]


def _on_event(name: str, **_: Any) -> None:
    if name.endswith("/compile_requests_use_cache"):
        underway.lookup = _start_lookup(*internals.running_lookup())
    elif underway.lookup:
        underway.lookup.hit |= name.endswith("/cache_hits")
        # JAX sends this event when it writes an entry.
        underway.lookup.written |= name.endswith("/cache_misses")


def _without_credentials(folder: object) -> str | None:
    if not folder:
        return None
    text = str(folder)
    if "://" in text:
        return re.sub(r"(?<=://)[^/]*@|\?.*", "", text)
    return text


def disk_settings() -> DiskSettings:
    config: Any = jax.config
    return _shared_settings(
        enabled=config.jax_enable_compilation_cache,
        configured=_without_credentials(config.jax_compilation_cache_dir),
        environment_variable=_without_credentials(os.environ.get("JAX_COMPILATION_CACHE_DIR")),
        in_use=_without_credentials(internals.cache_folders()[0]),
        min_seconds=config.jax_persistent_cache_min_compile_time_secs,
        min_bytes=config.jax_persistent_cache_min_entry_size_bytes,
        max_bytes=config.jax_compilation_cache_max_size,
        can_lock=getattr(*internals.FILE_LOCK.target, None) is not None,
        rank=internals.JOB.value.process_id,
        is_keyed_by_rank=_is_keyed_by_rank(),
    )


def _is_keyed_by_rank() -> bool:
    job = internals.JOB.value
    is_a_peer = bool(job.client and job.process_id) and internals.HAS_BACKENDS.value()
    return is_a_peer and jax.__version_info__ < (0, 12, 2) and jax.default_backend() == "cpu"


def _start_lookup(key: str, backend: Any, devices: Any) -> Lookup | None:
    """Describe the lookup that JAX is about to make, or return None if there is no disk cache."""
    folder = _folder()
    if not folder:
        return None
    _hashing.target = backend, devices
    file = _entry_file(folder, key)
    lookup = Lookup(key, os.access(file, os.F_OK), {}, file=file, key_parts=dict(_hashing.parts))
    lookup.is_forced = lookup.existed and getattr(jax.config, _CHECKS_CONTENTS, False)
    return lookup


def _environment(backend: Any, devices: Any) -> dict[str, str]:
    """Describe what can affect a cache key, besides the program."""
    environment = {
        "jaxlib": jaxlib.version.__version__,
        "JAX": jax.__version__,
        "the backend": f"{backend.platform} {backend.platform_version}",
        "the device": ", ".join(map(str, devices)),
        "XLA_FLAGS": setting_text(" ".join(sorted(os.environ.get("XLA_FLAGS", "").split()))),
    }
    for name in os.environ:
        if name.startswith("JAX_") and not _SAME_PROGRAM.search(name):
            environment[name] = setting_text(os.environ[name])
    return environment


def _folder() -> str | None:
    """Return the folder of the open disk cache, or else the folder that JAX will open."""
    config: Any = jax.config
    reported, used = internals.cache_folders()
    return _without_credentials(used or config.jax_compilation_cache_dir or reported)


def _entry_file(folder: str, key: str) -> str:
    """Return the path of the entry's file, or "" if the cache is remote."""
    if "://" in folder:
        return ""
    return os.path.abspath(os.path.join(folder, f"{key}-cache"))


def _on_write(call: Call) -> Iterator[None]:
    yield
    lookup = underway.lookup
    if not lookup:
        return
    lookup.compile_seconds = internals.WRITE.argument(call)
    # The first lookup began before JAX opened the cache.
    lookup.file = _entry_file(str(_folder()), lookup.key)
    if lookup.written and lookup.file and not os.access(lookup.file, os.F_OK):
        lookup.written = False
        lookup.error = "writing its entry there failed"


def _on_put(call: Call) -> Iterator[None]:
    yield
    cache = call.args[0]
    entry = internals.PUT.argument(call)
    lookup = underway.lookup
    if lookup and cache.eviction_enabled:
        if len(entry) > cache.max_size:
            lookup.capped_by = "size"
        elif isinstance(call.error, FileNotFoundError) and os.path.isdir(cache.path):
            lookup.capped_by = "older-entries"  # they lack the file that records their last use


def _describe(finished: Finished) -> None:
    event = finished.event
    calls_back = finished.frames.has_host_callbacks() and internals.callbacks_prevent_saving()
    event.disk = DiskState(disk_settings(), "callback" if calls_back else None)
    lookup = event.lookup
    if not lookup or event.eager:  # we do not compare eager operations across runs
        return
    lookup.environment = _environment(*_hashing.target)
    line = event.where
    if line.startswith(CELL):  # leave out the cell's number, which changes in a new kernel
        line = f"{CELL}:{line.partition(':')[2]}"
    asked = finished.request or repr((event.function, line, event.signature))
    lookup.request = hashlib.sha256(re.sub(r" at 0x\w+", "", asked).encode()).hexdigest()[:16]
    if finished.jaxpr is not None and not lookup.hit:
        lookup.steps = steps_of(finished.jaxpr)
