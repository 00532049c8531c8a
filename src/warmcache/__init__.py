"""Warm Cache: did this call compile, load from disk or reuse memory, and why?"""

from typing import Any

from warmcache.testing import TooManyCompiles, max_compiles
from warmcache.watching import Report, watch

__all__ = ["Report", "TooManyCompiles", "max_compiles", "watch"]


def load_ipython_extension(shell: Any) -> None:
    from warmcache.magics import CourseMagics

    shell.register_magics(CourseMagics)
