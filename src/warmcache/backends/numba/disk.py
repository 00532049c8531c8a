"""Describe each lookup in Numba's disk cache, and its result, as plain data."""

import hashlib
import os
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from numba.core import caching, config

from warmcache.backends.numba import loaded_entries
from warmcache.backends.numba.events import Compile, argument_types, details, underway
from warmcache.backends.numba.keys import whole_signature
from warmcache.backends.numba.near_misses import near_miss
from warmcache.backends.numba.obstacles import has_source, obstacles
from warmcache.backends.patching import Call
from warmcache.backends.probe import Probe, new_event, note_owner
from warmcache.model.events import DiskSettings, Event, Lookup
from warmcache.values.functions import hashed, places
from warmcache.values.redaction import without_outside_strings

_MACHINE = {
    "numba": ("the platform", "the CPU", "the CPU's feature list"),
    "numba-cuda": ("the CUDA runtime", "the compute capability"),
}


def install(probe: Probe) -> None:
    observe_files(probe, caching)
    probe.contribute(details, _describe)


def observe_files(probe: Probe, module: ModuleType) -> None:
    def on_locating(call: Call) -> Iterator[None]:
        start = time.perf_counter()
        yield
        if isinstance(call.error, RuntimeError):
            probe.publish(_without_a_place(call.argument(1, "py_func"), start), None)

    impl = getattr(module, "CacheImpl", None) or module._CacheImpl
    probe.observe(impl, "__init__", on_locating)
    probe.observe(module.Cache, "save_overload", _on_offer)
    probe.observe(module.IndexDataCacheFile, "load", _on_load)
    probe.observe(module.IndexDataCacheFile, "_load_index", _on_load_index)
    probe.observe(module.IndexDataCacheFile, "_load_data", _on_load_data)
    probe.observe(module.IndexDataCacheFile, "_save_data", _on_save_data)


def _without_a_place(function: Any, start: float) -> Event:
    event = new_event("numba", function.__name__, "not compiled", start)
    note_owner(event, function)
    event.failed, event.obstacle = "locator", "no-place" if has_source(function) else "no-file"
    return event


def _current(file: Any) -> Compile | None:
    """Return the running compile whose cache is `file`, or None."""
    for target in underway.stack[-1:]:
        if getattr(target.cache, "_cache_file", None) is file:
            return target
    return None


def _on_offer(call: Call) -> Iterator[None]:
    if target := _current(call.args[0]._cache_file):
        target.offered = call.argument(2, "data")
    yield


def _on_load(call: Call) -> Iterator[None]:
    if not (target := _current(call.args[0])):
        return
    lookup = target.lookup = _start_lookup(target, call.args[0], call.argument(1, "key"))
    known = {*sys.modules} if os.path.exists(lookup.file) else ()
    yield
    if isinstance(error := call.error, Exception):
        lookup.existed = True
        lookup.error = f"{type(error).__name__}: {without_outside_strings(str(error))}"
        if isinstance(error, ModuleNotFoundError) and _may_name(error.name or "", target.function):
            lookup.saved_as = error.name or ""
    elif call.result is not None:
        lookup.hit = lookup.existed = True
        target.loaded = call.result
        if (
            (name := loaded_entries.module_name(target))
            and name not in known
            and name in sys.modules
        ):
            lookup.saved_as = name
    # Check now, because the compile will overwrite the index.
    elif not (target.index or lookup.saved_for):
        lookup.near_miss = near_miss(target.function, call.args[0])


def _may_name(module: str, function: Any) -> bool:
    """Return whether `module` can be a name for the function's file, or for one of its packages."""
    parts = Path(function.__code__.co_filename).absolute().with_suffix("").parts
    return module == "<dynamic>" or {*module.split(".")} <= {*parts}


def _on_load_index(call: Call) -> Iterator[None]:
    yield
    if (target := _current(call.args[0])) and target.index is None:
        target.index = dict(call.result or {})


def _on_load_data(call: Call) -> Iterator[None]:
    if (target := _current(call.args[0])) and target.lookup:
        target.lookup.file = call.args[0]._data_path(call.argument(1, "name"))
    yield


def _on_save_data(call: Call) -> Iterator[None]:
    yield from _on_load_data(call)
    if (target := _current(call.args[0])) and target.lookup:
        target.lookup.written = not call.error
        if isinstance(call.error, OSError):
            target.lookup.error = f"{type(call.error).__name__}: {call.error.strerror}"


def _start_lookup(target: Compile, file: Any, key: Any) -> Lookup:
    """Describe a lookup. Its `key` is the same in two processes that ask for the same entry."""
    wanted = (file._index_path, file._source_stamp, str(key[0]), key[1:])
    asked = (places(target.function), file._source_stamp, whole_signature(target.types))
    versions = {"Numba": numba.__version__, "Python": "{}.{}".format(*sys.version_info)}
    lookup = Lookup(
        hashlib.sha256(repr(wanted).encode()).hexdigest(),
        False,
        versions | _machine(target, key),
        file=file._index_path,
        request=hashed(asked),
        key_parts=_key_parts(key),
    )
    # The index may be missing or damaged.
    with suppress(Exception), open(file._index_path, "rb") as index:
        version = pickle.load(index)  # Numba is about to unpickle the same data
        if isinstance(version, str) and version != numba.__version__:
            lookup.saved_for = {"Numba": version}
    return lookup


def _machine(target: Compile, key: Any) -> dict[str, str]:
    found = dict(zip(_MACHINE[target.framework], map(str, key[1]), strict=True))
    return found | ({"numba-cuda": key[2]} if isinstance(key[2], str) else {})


def _key_parts(key: Any) -> dict[str, str]:
    code, variables = next(part for part in key[2:] if isinstance(part, tuple))
    return {"code": code[:12], "closure": variables[:12]}


def _settings(target: Compile) -> DiskSettings:
    variable = os.environ.get("NUMBA_CACHE_DIR")
    private: Any = config
    was_read = private._env_reloader.old_environ.get("NUMBA_CACHE_DIR") == variable
    overridden = was_read and (variable or "") != private.CACHE_DIR
    return DiskSettings(
        enabled=target.lookup is not None,
        configured=str(private.CACHE_DIR) or None if overridden else None,
        environment_variable=None if overridden else variable,
        in_use=getattr(target.cache, "cache_path", None),
    )


def _describe(event: Event, target: Compile) -> None:
    event.settings = _settings(target)
    lookup = target.lookup
    if event.failed:
        return
    if not (lookup and (lookup.hit or lookup.error)):
        event.obstacle, event.obstacle_name = next(obstacles(target), (None, ""))
    if not lookup:
        return
    if lookup.hit or lookup.written:
        # Another process may have deleted it.
        with suppress(FileNotFoundError), open(lookup.file, "rb") as entry:
            lookup.digest = hashlib.file_digest(entry, "sha256").hexdigest()[:16]
    if lookup.hit:
        loaded_entries.inspect_entry(target, lookup)
        return
    for key in target.index or ():
        same_types = whole_signature(argument_types(key[0])) == whole_signature(target.types)
        if same_types and _key_parts(key) == lookup.key_parts:
            lookup.saved_for = _machine(target, key)
