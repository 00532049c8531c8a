"""Every change that the tool makes to Python's standard library.

| patch | what it wraps | reason |
| --- | --- | --- |
| `time_imports` | importlib's `_ModuleLockManager` | to report how long imports take |
| `follow_subprocesses` | `subprocess.Popen.__init__` | a child's own `env` lacks our variable |
| `follow_workers` | `multiprocessing.spawn.get_preparation_data` | so may an older fork server |
| `check_before_results` | `multiprocessing.queues.SimpleQueue.put` | a pool kills its workers |
| `finish_before_exit` | `os._exit` | a forked worker runs no exit handlers |

The tool also uses three documented extension points: finders in `sys.meta_path` (see
`import_hook.py` and `pytest_plugin.py`), `atexit`, and `os.register_at_fork`.

Every child process imports this module before its program. So each patch imports what it needs
only when it is applied.
"""

from __future__ import annotations

import _thread
import os
import sys
import time

from warmcache.backends.guard import Guard
from warmcache.session.children import environment
from warmcache.session.children.writing import note_unfollowed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from contextlib import ExitStack
    from typing import Any

    from warmcache.backends.patching import Call

    Folders = Callable[[], list[str]]  # returns the folders to which children must write
    OnStart = Callable[[str, float], None]
    OnEnd = Callable[["Import"], None]

_SLOW_FAILURE = 0.01  # seconds. An import that fails sooner is not worth a record
_SHORTEST_NESTED = 0.001  # seconds. A shorter import counts as a part of the import around it
_IMPORT_MACHINERY = (__name__, "importlib", "_frozen_importlib")
_OUR_MODULES = ("warmcache.session.", "warmcache.backends.")


class Import:
    """One import of a module. `importer` is the file with the import statement."""

    def __init__(self, lock: Any, outer: Import | None) -> None:
        self.lock = lock
        self.outer = outer
        self.module = lock._name
        self.package = self.module.partition(".")[0]
        self.started = time.perf_counter()
        self.seconds = 0.0
        self.importer = ""
        self.is_ours: bool = self.module.startswith(_OUR_MODULES) or bool(outer and outer.is_ours)

    @property
    def enters_a_package(self) -> bool:
        """Return whether its time belongs to another package than that of the outer import."""
        if self.outer is None:
            return True
        return not (self.package == self.outer.package or self.outer.is_ours)


class _ImportTimer:
    """Measures each import that enters a package, for any number of listeners.

    Python holds a module's lock exactly while it imports the module, so we measure how long the
    lock is held. That way, none of our functions is on the stack while the module runs. There, it
    would appear in tracebacks and change the location of warnings.
    """

    def __init__(self) -> None:
        manager: Any = sys.modules["_frozen_importlib"]._ModuleLockManager
        acquire = manager.__enter__
        release = manager.__exit__
        _ = manager("")._name
        innermost: dict[int, Import | None] = {}  # the key is the thread's id
        # A program can try a missing module in every iteration of a loop, so each listener has a
        # set of the modules whose import it has seen fail.
        self.listeners: list[tuple[OnStart | None, OnEnd, set[str]]] = []

        def timed_acquire(lock: Any) -> Any:
            outer = innermost.get(_thread.get_ident())
            package = lock._name.partition(".")[0]
            if outer and outer.package == package != "warmcache":  # most imports are like this
                return acquire(lock)
            begun = Import(lock, outer)
            for on_start, _, failed in self.listeners[:]:
                if on_start and begun.outer is None and begun.module not in failed:
                    on_start(begun.module, begun.started)
            # This comes last, because an error after it would leave the module locked.
            innermost[_thread.get_ident()] = begun
            return acquire(lock)

        def timed_release(lock: Any, *error: Any) -> Any:
            now = time.perf_counter()
            result = release(lock, *error)
            ended = innermost.get(_thread.get_ident())
            # This import may have no record, or an inner import may not have got its lock.
            while ended and ended.lock is not lock:
                ended = ended.outer
            if ended:
                innermost[_thread.get_ident()], ended.seconds = ended.outer, now - ended.started
                self._end(ended, has_failed=error[0] is not None)
            return result

        def remove() -> None:
            if manager.__exit__ is timed_release:  # otherwise a later patch still calls ours
                manager.__enter__ = acquire
                manager.__exit__ = release

        manager.__exit__ = timed_release
        manager.__enter__ = timed_acquire
        self.remove = remove

    def _end(self, ended: Import, has_failed: bool) -> None:
        if ended.outer and not (ended.seconds > _SHORTEST_NESTED and ended.enters_a_package):
            return
        for on_start, on_end, failed in self.listeners[:]:
            is_new = ended.module not in failed
            if has_failed and ended.outer is None:
                failed.add(ended.module)
            if not has_failed or (is_new and (on_start or ended.seconds > _SLOW_FAILURE)):
                ended.importer = _importing_file()
                on_end(ended)


def _importing_file() -> str:
    frame: Any = sys._getframe()
    while frame and str(frame.f_globals.get("__name__")).startswith(_IMPORT_MACHINERY):
        frame = frame.f_back
    if not frame:
        return ""
    return str(frame.f_code.co_filename)


_timer: _ImportTimer | None = None


def time_imports(on_end: OnEnd, on_start: OnStart | None = None) -> Callable[[], None]:
    """Report imports until the returned function is called.

    `on_start` hears only of imports that are not inside another.
    Raise `AttributeError` if this Python has no lock that we know.
    """
    global _timer
    timer = _timer = _timer if _timer and _timer.listeners else _ImportTimer()
    listener = on_start, on_end, set[str]()
    timer.listeners.append(listener)

    def stop() -> None:
        timer.listeners.remove(listener)
        if not timer.listeners:
            timer.remove()

    return stop


def follow_subprocesses(undo: ExitStack, folders: Folders) -> None:
    """Add our variables to the `env` of a Python child, and note a child that we cannot follow."""
    from warmcache.backends.patching import observe
    from warmcache.session.children.commands import blocking_option, python_commands

    def on_popen(call: Call) -> Iterator[None]:
        if len(call.args) > 11:
            raise TypeError("`env` was passed as a positional argument")
        if call.kwargs.get("env") is None:
            given = os.environ
        else:
            given = call.kwargs["env"]
        variables = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
        if variables.get(environment.VARIABLE) == "":
            return
        pythons = python_commands(
            call.argument(1, "args"), call.argument(3, "executable"), call.argument(9, "shell")
        )
        wanted = environment.variables(variables, folders()) | environment.variables_of_test()
        if pythons and not wanted.items() <= variables.items():
            call.kwargs["env"] = variables | wanted
        yield
        if call.error:
            return
        for python in pythons:
            option = blocking_option(python)
            if option:
                note_unfollowed(folders(), call.args[0].pid, f"started with -{option}")

    popen = sys.modules["subprocess"].Popen
    if isinstance(popen, type):  # a test may have mocked it
        observe(undo, popen, "__init__", on_popen, _launch_guard(folders))


def follow_workers(undo: ExitStack, folders: Folders) -> None:
    """Send our folders to each new worker of `multiprocessing`.

    A worker has its fork server's environment, and that server may have started before the watch.
    """
    from warmcache.backends.patching import observe

    def on_preparation(call: Call) -> Iterator[None]:
        yield
        if not call.error:
            call.result["warmcache"] = _JoinsWhenUnpickled(folders())

    spawn = sys.modules["multiprocessing.spawn"]
    guard = _launch_guard(folders)
    with guard:
        observe(undo, spawn, "get_preparation_data", on_preparation, guard)


# Each of these is applied when the program imports the module.
LAUNCH_PATCHES = {"subprocess": follow_subprocesses, "multiprocessing.spawn": follow_workers}


def check_before_results(check: Callable[[], None], guard: Guard) -> None:
    """Call `check` before a pool's worker sends a task's result. This patch is never removed.

    Once the parent has the last result, it may kill the worker, as `with Pool()` does.
    """
    from contextlib import ExitStack

    from warmcache.backends.patching import observe

    def before_sending(_: Call) -> Iterator[None]:
        if sys.modules["multiprocessing"].parent_process():
            check()
        yield

    queue = sys.modules["multiprocessing.queues"].SimpleQueue
    observe(ExitStack(), queue, "put", before_sending, guard)


def finish_before_exit(finish: Callable[[], None], guard: Guard) -> None:
    """Call `finish` before `os._exit` ends this process. This patch is never removed."""
    from contextlib import ExitStack

    from warmcache.backends.patching import observe

    def before_exit(_: Call) -> Iterator[None]:
        finish()
        yield

    observe(ExitStack(), os, "_exit", before_exit, guard)


def _launch_guard(folders: Folders) -> Guard:
    def note(error: Exception) -> None:
        reason = f"its command could not be read: {type(error).__name__}"
        note_unfollowed(folders(), os.getpid(), reason)

    return Guard(note)


class _JoinsWhenUnpickled:
    """An object that starts capturing in a new worker when that worker unpickles it."""

    _SOURCE = """
try:
    from warmcache.session.children.watched_process import join
except ImportError:
    pass
else:
    from warmcache.session.children.environment import name_test
    name_test(test)
    join(folders)
"""

    def __init__(self, folders: list[str]) -> None:
        self._folders = folders

    def __reduce__(self) -> tuple[object, ...]:
        return exec, (
            self._SOURCE,
            {"folders": self._folders, "test": environment.RunningTest.name},
        )
