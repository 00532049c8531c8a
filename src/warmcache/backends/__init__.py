"""Detect the compiles of each framework. Only this package uses the frameworks' internals."""

STRICT_VARIABLE = "WARMCACHE_STRICT"  # if set, an error in a hook is raised instead of hidden
