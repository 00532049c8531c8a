"""Findings about JAX's disk cache."""

import os
import re
from collections.abc import Hashable, Iterator, Sequence

from warmcache.explain.changes import contrast
from warmcache.explain.findings import Finding, finding
from warmcache.observe.events import DiskSettings, Event, Key, Lookup


def disk_findings(events: Sequence[Event], earlier_run: Sequence[Event]) -> Iterator[Finding]:
    """Why programs were not loaded or not saved. `earlier_run` is from another process."""
    saved = {
        _request(event.key): event
        for event in earlier_run
        if event.key and event.lookup and (event.lookup.written or event.lookup.hit)
    }
    told = set()
    for event in (event for event in events if event.framework == "jax"):
        before = saved.get(_request(event.key)) if event.key else None
        for cause, message in _problems(event, before):
            subject = (cause, message if cause == "cache-dir-ignored" else event.function)
            if subject not in told:
                told.add(subject)
                yield finding(cause, event, message, event.seconds)


def _request(key: Key) -> Hashable:
    """What must agree for two processes to be asking for the same program."""
    return key.definition, key.arrays, key.containers, tuple(value.text for value in key.statics)


def _problems(event: Event, before: Event | None) -> Iterator[tuple[str, str]]:
    if ignored := _ignored_directory(event.settings):
        yield "cache-dir-ignored", ignored
    lookup = event.lookup
    if not lookup or lookup.hit or event.eager or not event.settings.in_use:
        return
    name = f"`{event.function}`"
    if lookup.existed:
        yield "damaged-entry", f"{name} compiled, because `{lookup.key}-cache` cannot be read."
    elif not lookup.written and (threshold := _threshold(event)):
        yield "below-threshold", f"{name} was not saved: {threshold}."
    elif before and before.lookup and before.settings.in_use == event.settings.in_use:
        yield from _key_changed(name, before.lookup, lookup)


def _ignored_directory(settings: DiskSettings) -> str | None:
    if not settings.enabled:
        return None
    if settings.environment_variable and not (settings.configured or settings.in_use):
        return (
            "`JAX_COMPILATION_CACHE_DIR` names a directory, but JAX uses none: "
            "it reads the variable only on `import jax`."
        )
    configured, in_use = settings.configured, settings.in_use
    if configured and in_use and os.path.normpath(configured) != os.path.normpath(in_use):
        return f"The directory is set to `{configured}`, but JAX already opened `{in_use}`."
    return None


def _threshold(event: Event) -> str | None:
    seconds, size = event.settings.min_seconds, event.settings.min_bytes
    quick = f"it compiled in less than `jax_persistent_cache_min_compile_time_secs` ({seconds:g})"
    small = f"its entry is smaller than `jax_persistent_cache_min_entry_size_bytes` ({size})"
    if seconds > 0 and size > 0 and event.seconds >= seconds:
        return f"{small}, or {quick}"  # the event's time includes tracing, so it cannot decide
    return quick if seconds > 0 else small if size > 0 else None


def _key_changed(name: str, old: Lookup, new: Lookup) -> Iterator[tuple[str, str]]:
    if old.key == new.key:
        return  # the entry was removed
    for part, value in new.environment.items():
        if (was := old.environment.get(part, value)) != value:
            change = contrast(part, was or "unset", value or "unset")
            yield "environment-changed", f"{name} missed the disk cache: {change}."
            return
    message = f"{name} has the same source and argument types as in the last process, but a new key"
    yield "unstable-key", f"{message}{_program_change(old.program, new.program)}."


def _program_change(old: str, new: str) -> str:
    before, after = _steps(old), _steps(new)
    if before != after and sorted(before) == sorted(after):
        return ": its jaxpr has the same steps in another order"
    for was, now in zip(before, after, strict=False):
        if was != now:
            return ": " + contrast("a step of its jaxpr", was, now)
    return ""


def _steps(jaxpr: str) -> list[str]:
    """Each operation with its constants, but without the variables' made-up names."""
    return [re.sub(r" [a-z]+\b", "", step) for step in re.findall(r" = (.+)", jaxpr)]
