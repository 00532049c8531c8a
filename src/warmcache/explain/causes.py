"""The catalogue of causes, with their fixes."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

from warmcache.explain.lessons import (
    DISK,
    LIBRARIES,
    MEMORY,
    NUMBA_DISK,
    NUMBA_MEMORY,
    PROCESSES,
    SMALLER,
    STAGES,
)
from warmcache.explain.libraries import fix_outside
from warmcache.model.events import Event
from warmcache.model.findings import Finding

# For JAX: cause -> (the lesson to reread, the fix).
CAUSES = {
    "stale-global": (MEMORY, "Pass the value as an argument."),
    "stale-static": (
        SMALLER,
        "Make the object immutable, as a frozen dataclass is, or pass what changes as an ordinary "
        "argument.",
    ),
    "stale-callee": (MEMORY, "Define the jitted function again after its helpers."),
    "uncacheable": (DISK, "Take the callback out, such as a `jax.debug.print`, or upgrade JAX."),
    "new-function": (
        MEMORY,
        "Define the function once, and pass what varies as an argument.",
    ),
    "shape": (MEMORY, "Pad to a few sizes with NumPy, and mask the padding."),
    "dtype": (MEMORY, "Give the value its final dtype where it is first made."),
    "weak-type": (MEMORY, "Give the value an explicit dtype where it is first made."),
    "static-arg": (
        MEMORY,
        "Keep an argument static only if it decides a shape or a Python branch, takes few "
        "values, and compares equal when it means the same.",
    ),
    "pytree": (MEMORY, "Pass the same containers, with the same keys, in every call."),
    "placement": (MEMORY, "Place the argument the same way in every call."),
    "context": (PROCESSES, "Make every call, the warm-up too, under the same mesh and settings."),
    "unknown": (STAGES, "Look for a cleared cache, such as by `jax.clear_caches()`."),
    "below-threshold": (
        DISK,
        "Lower the threshold, if this program is worth keeping: "
        '`jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)`.',
    ),
    "size-cap": (DISK, "Raise `jax_compilation_cache_max_size`, or leave it out."),
    "not-process-zero": (
        PROCESSES,
        "Give all processes one shared directory, or copy the directory of process 0 to each host.",
    ),
    "cache-dir-ignored": (
        DISK,
        "Set a writable directory once, before anything compiles, for example with "
        '`jax.config.update("jax_compilation_cache_dir", "jax-cache")`.',
    ),
    "damaged-entry": (DISK, "Delete the entry: JAX never replaces it."),
    "unstable-key": (
        DISK,
        "Make the trace repeatable: put sets in a fixed order, and pass times, process "
        "ids and random numbers as arguments.",
    ),
    "environment-changed": (DISK, "Fill the cache in the environment that will read it."),
}
NUMBA_CAUSES = {
    "stale-global": (NUMBA_DISK, "Pass the value as an argument."),
    "stale-callee": (
        NUMBA_DISK,
        "Call the helper from Python, or get its source into the key through a closure: a global "
        "is not in the key. Or, if both are yours, keep them in one file.",
    ),
    "new-function": (
        NUMBA_MEMORY,
        "Decorate the function once, and pass what varies as an argument.",
    ),
    "shape": (NUMBA_MEMORY, "Pass an array, with the same number of dimensions in every call."),
    "dtype": (
        NUMBA_MEMORY,
        "Convert the argument to one type that holds all its values.",
    ),
    "layout": (
        NUMBA_MEMORY,
        "Give arrays one layout and one writability before the call, as `np.require` can.",
    ),
    "static-arg": (NUMBA_MEMORY, "Do without `numba.literally`, or pass it few values."),
    "pytree": (
        NUMBA_MEMORY,
        "Pass the same kind of container, and the same arguments, each time.",
    ),
    "stale-options": (
        NUMBA_DISK,
        "Give each set of options a separate function, with the options written in its file. Or "
        "use a `NUMBA_CACHE_DIR` for each set.",
    ),
    "stale-entry": (PROCESSES, "Delete that file. Let only one process at a time fill a cache."),
    "literal-restart": (NUMBA_MEMORY, "Do without `numba.literally`, and pass a plain value."),
    "import-name": (
        LIBRARIES,
        "Import that file under one name everywhere, and then delete the entry.",
    ),
    "damaged-entry": (NUMBA_DISK, "Delete that file: Numba never replaces it."),
    "environment-changed": (NUMBA_DISK, "Fill the cache in the environment that will read it."),
    "unknown": (NUMBA_MEMORY, "Look for code that empties the function's `overloads`."),
    "cache-dir-ignored": (
        NUMBA_DISK,
        "Set `NUMBA_CACHE_DIR` to a writable directory before Numba is imported, and define cached "
        "functions in files.",
    ),
    "uncacheable": (NUMBA_DISK, "Pass the pointer, array or object as an argument."),
    "unstable-key": (NUMBA_DISK, "Pass what differs from process to process as a plain argument."),
}


def advice(cause: str, event: Event) -> tuple[str, str]:
    """The lesson to reread, and the fix."""
    return (NUMBA_CAUSES if event.is_numba else CAUSES)[cause]


def finding(
    cause: str, event: Event, message: str, seconds: float = 0.0, fix: str = "", lesson: str = ""
) -> Finding:
    """`fix` and `lesson` are for a case that the cause's usual ones do not fit."""
    usual_lesson, usual_fix = advice(cause, event)
    if event.library and cause == "new-function" and not event.is_numba:
        lesson = LIBRARIES
    lesson = lesson or usual_lesson
    if event.library and not event.eager:
        message += f" The function is in the package `{event.library}`."
    fix = (event.library and fix_outside(cause, event)) or fix or usual_fix
    place = event.function, event.where
    return Finding(cause, *place, message, fix, lesson, event.source, seconds, event.library)


def fold(found: Iterable[tuple[Hashable, Finding]]) -> list[Finding]:
    """The first finding on each subject, with the cost of all."""
    folded: dict[Hashable, Finding] = {}
    for subject, each in found:
        first = folded.get(subject, replace(each, seconds=0.0))
        folded[subject] = replace(first, seconds=first.seconds + each.seconds)
    return list(folded.values())
