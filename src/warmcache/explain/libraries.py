"""Fixes for a function that the user cannot edit, because it is in a library."""

from warmcache.model.events import Event

# For each cause, what the user should pass to the library.
_SAME = {
    "shape": "arrays of only a few sizes. Pad them only if that cannot change the result",
    "dtype": "the same dtypes in every call",
    "weak-type": "values with an explicit dtype in every call",
    "layout": "arrays with the same layout and writability, for example from `np.require`",
    "pytree": "the same containers, and the same arguments, in every call",
    "placement": "arrays that are placed the same way in every call",
    "static-arg": "the same options and objects in every call, and create those objects only once",
}


def fix_outside(cause: str, event: Event) -> str:
    """Return a fix that needs no edit to the function, or "" if the usual fix needs none."""
    package = f"`{event.library}`"
    if cause in _SAME:
        return f"Give {package} {_SAME[cause]}."
    if cause == "new-function":
        return _new_function(event, package)
    if cause in ("uncacheable", "unstable-key", "literal-restart") and event.is_numba:
        return (
            f"Only the authors of {package} can fix that, so tell them. Until then, do all such "
            "work in one long-running process."
        )
    if cause in ("stale-global", "stale-callee", "stale-options") and event.is_numba:
        return _frozen_setting(event)
    return ""


def fix_for_setting(event: Event, change: str) -> str:
    """Return the fix if `change` is about a library's setting, which cannot become an argument."""
    names = (f"`{module}.{name}" for module, name in event.call.library_settings)
    return _frozen_setting(event) if any(name in change for name in names) else ""


def _frozen_setting(event: Event) -> str:
    fix = (
        "Choose the library's settings before its first use. To use other settings, start a new "
        "process."
    )
    if event.lookup:
        fix += (
            f" Delete `{event.lookup.file}`. From now on, use a separate `NUMBA_CACHE_DIR` for "
            "each version of the library and each combination of its settings, or do not cache "
            "this function."
        )
    return fix


def _new_function(event: Event, package: str) -> str:
    once = f"Create the function that you get from {package} once, and reuse it."
    if event.is_numba:
        return once
    own = (
        f"`{event.site.caller}`"
        if event.site.caller
        else "a function of your own that contains that line"
    )
    jit = (
        f"Apply `jax.jit` to {own}. The code from {package} is then traced only once, as part of "
        "that function."
    )
    return jit if event.eager else f"{once} Or: {jit}"
