"""Follow the children that the environment variable does not reach, or report that we cannot."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress

from warmcache.backends.patching import Call, Guard, observe
from warmcache.session.children import environment as following

_ENV_POSITION = 11
_JOIN = """
try:
    from warmcache.session.children.watched_process import join
except ImportError:
    pass
else:
    join(folders)
"""


def follow_launches(module: str, undo: ExitStack, folders: Callable[[], list[str]]) -> None:
    """Install hooks in one of the modules in `following.LAUNCHERS`, which is already imported."""

    def miss(process: int, reason: str) -> None:
        following.note_unfollowed(folders(), process, reason)

    def on_popen(call: Call) -> Iterator[None]:
        if len(call.args) > _ENV_POSITION:
            raise TypeError("`env` was passed as a positional argument")
        given = os.environ if call.kwargs.get("env") is None else call.kwargs["env"]
        environment = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
        if environment.get(following.VARIABLE) == "":
            return
        words = _words(call.argument(1, "args"))
        wanted = following.variables(environment, folders())
        if not wanted.items() <= environment.items() and any(map(_is_python, words)):
            call.kwargs["env"] = environment | wanted
        yield
        if not call.error and (option := _deaf_option(words)):
            miss(call.args[0].pid, f"started with -{option}")

    def on_preparation(call: Call) -> Iterator[None]:
        """Send the folders to a new worker.

        The worker has its fork server's environment, and that server may have started before the
        watch.
        """
        yield
        if not call.error:
            call.result["warmcache"] = _Joins(folders())

    guard = Guard(
        lambda error: miss(os.getpid(), f"its command could not be read: {type(error).__name__}")
    )
    with guard:
        if module != "subprocess":
            observe(undo, sys.modules[module], "get_preparation_data", on_preparation, guard)
        # A test may have replaced it with a mock.
        elif isinstance(popen := sys.modules[module].Popen, type):
            observe(undo, popen, "__init__", on_popen, guard)


class _Joins:
    """An object that starts capturing in a new worker when that worker unpickles it."""

    def __init__(self, folders: list[str]) -> None:
        self._folders = folders

    def __reduce__(self) -> tuple[object, ...]:
        return exec, (_JOIN, {"folders": self._folders})


def _words(command: object) -> list[str]:
    """Split a command into words, including a shell command.

    If the program is a script, the words of its `#!` line come first.
    """
    given = command if isinstance(command, list | tuple) else [command]
    texts = [os.fsdecode(each) for each in given if isinstance(each, str | bytes | os.PathLike)]
    words = [word for text in texts for word in ([text] if _is_python(text) else text.split())]
    for path in _found(words[0]) if words else ():
        with suppress(OSError), open(path, "rb") as file:
            if file.read(2) == b"#!":
                return os.fsdecode(file.readline(200)).split() + words
    return words


def _found(program: str) -> list[str]:
    """Return a list with the program's location on the PATH, or an empty list."""
    folders = [""] if os.path.dirname(program) else os.get_exec_path()
    return [path for each in folders if os.path.isfile(path := os.path.join(each, program))][:1]


def _is_python(word: str) -> bool:
    """Return whether a word names Python. We do not change the environment of other programs."""
    name = os.path.basename(word).lower().removesuffix(".exe").rstrip("0123456789.")
    return word == sys.executable or (name == "python" and len(word.split()) == 1)


def _has_our_hook(python: str) -> bool:
    is_ours = [*map(os.path.dirname, _found(python))] == [os.path.dirname(sys.executable)]
    return is_ours and any(os.path.isfile(os.path.join(p, "warmcache.pth")) for p in sys.path)


def _deaf_option(words: list[str]) -> str:
    """Return the letter of an option that stops our start-up hook from running, or "".

    With -S, no hook runs. With -I or -E, only an installed hook runs.
    """
    rest = iter(words)
    python = next(filter(_is_python, rest), "")
    for word in rest:
        if not word.startswith("-"):
            break
        for at, letter in enumerate("" if word.startswith("--") else word[1:], 2):
            if letter == "S" or (letter in "IE" and not _has_our_hook(python)):
                return letter
            if letter in "cm":  # the remaining words belong to the program
                return ""
            if letter in "WX":  # these take a value
                _ = word[at:] or next(rest, "")
                break
    return ""
