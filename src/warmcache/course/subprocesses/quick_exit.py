"""Let a lesson's script end sooner, by skipping Python's garbage collection at exit.

That collection frees every object of JAX and Numba, which takes about a quarter of a short script's
time. `warmcache-course.pth` imports this module only in processes that run in a scratch folder.
"""

import atexit
import gc
import io
import sys
from contextlib import suppress
from types import GeneratorType

# The finalizers in these packages only free memory or undo settings in this process. The module
# `_io` also has the buffers of files, but each of those has a `FileIO`, which is checked below.
_HARMLESS_PACKAGES = {"jax", "numba", "llvmlite", "numpy", "warmcache", "_io"}


def _needs_finalizing(item: object) -> bool:
    """Return whether work could be lost if the finalizer of `item` did not run."""
    if isinstance(item, io.FileIO):  # Python always flushes standard output and standard error
        return not item.closed and item.writable() and item.fileno() > 2
    module = type(item).__module__
    if isinstance(item, GeneratorType):
        if item.gi_frame is None:
            return False
        module = str(item.gi_frame.f_globals.get("__name__"))
    return module.partition(".")[0] not in _HARMLESS_PACKAGES


def _skip_the_collection_if_nothing_needs_it() -> None:
    # IREE's runtime prints warnings about objects that were not freed.
    if "iree.runtime" in sys.modules or not sys.modules.keys() & {"jax", "numba"}:
        return
    items = gc.get_objects()
    # Inspecting a script's objects can fail, for example if a class is not hashable. In that case,
    # Python runs the collection as usual.
    with suppress(Exception):
        with_finalizer = {kind for kind in set(map(type, items)) if hasattr(kind, "__del__")}
        if not any(_needs_finalizing(item) for item in items if type(item) in with_finalizer):
            gc.freeze()


# Exit handlers run in reverse order, so this handler runs after the script's own handlers.
atexit.register(_skip_the_collection_if_nothing_needs_it)
