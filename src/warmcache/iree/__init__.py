"""A small JAX front end for IREE. Lesson 08 explains it, and docs/iree.md is its manual."""

from warmcache.iree.compiling import aot
from warmcache.iree.errors import IreeError
from warmcache.iree.jitting import jit

__all__ = ["IreeError", "aot", "jit"]
