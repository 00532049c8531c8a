"""Warm Cache: did this call compile, load from disk or reuse memory, and why?

PYTEST_DONT_REWRITE, because a watched pytest imports this module before it loads its plugins.
"""

# A watched child process imports this module before its program, so each name is imported only when
# it is first used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from warmcache.session.watch import watch
    from warmcache.session.watch_result import Report
    from warmcache.testing import TooManyCompiles, max_compiles

__all__ = ["Report", "TooManyCompiles", "max_compiles", "watch"]
_HOMES = {
    "Report": "session.watch_result",
    "TooManyCompiles": "testing",
    "max_compiles": "testing",
    "watch": "session.watch",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'warmcache' has no attribute {name!r}")
    return getattr(__import__(f"warmcache.{_HOMES[name]}", fromlist=[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def load_ipython_extension(shell: object) -> None:
    from warmcache.ipython import load

    load(shell)
