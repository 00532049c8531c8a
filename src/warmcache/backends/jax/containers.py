"""Read the items of a library's container, such as `nnx.Param`, through JAX's pytree functions."""

import sys
from typing import Any

import jax

from warmcache.values.places import is_library
from warmcache.values.redaction import without_outside_strings


def items_of(value: Any) -> list[tuple[str, object]] | None:
    """Return a (path, item) pair for each item, or None if `value` is not a library's pytree.

    A user's own class also gives None, because we must not run its code.
    """
    module = sys.modules.get(type(value).__module__)
    if not is_library(getattr(module, "__file__", None) or ""):
        return None
    found = jax.tree.leaves_with_path(value, is_leaf=lambda each: each is not value)
    if len(found) == 1:  # a container with a single value needs no path for it
        return None if found[0][1] is value else [("", found[0][1])]
    return [(without_outside_strings(jax.tree_util.keystr(path)), item) for path, item in found]
