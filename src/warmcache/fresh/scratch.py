"""A private folder in which new interpreters run, within limits."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import psutil

from warmcache.fresh.cleanup import clean_up, kill_processes
from warmcache.fresh.environment import private_environment

Exceeded = Literal["time", "memory", "output"]

_POLL_SECONDS = 0.02
# In a group of its own, a child does not get the interrupt that is meant for its parent.
_DETACHED: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    _DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}


@dataclass(frozen=True)
class Limits:
    """For one interpreter and whatever it starts."""

    seconds: float = 30
    memory_mb: int = 1000
    output_kb: int = 1000

    def describe(self, exceeded: Exceeded) -> str:
        return {
            "time": f"ran for more than {self.seconds:g} seconds",
            "memory": f"used more than {self.memory_mb} MB of memory",
            "output": f"printed more than {self.output_kb} kB",
        }[exceeded]


@dataclass(frozen=True)
class Outcome:
    output: str  # standard output and error, in order
    returncode: int
    exceeded: Exceeded | None
    left_processes: bool


class Scratch:
    def __init__(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="warmcache-")).resolve()
        self.work = self.root / "work"
        self.work.mkdir()
        self._janitor = subprocess.Popen(
            [sys.executable, "-P", "-m", "warmcache.fresh.cleanup", str(self.root)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **_DETACHED,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        clean_up(self.root)
        self._janitor.kill()
        self._janitor.communicate()

    def python(
        self, arguments: Sequence[str], limits: Limits, variables: Mapping[str, str | None]
    ) -> Outcome:
        """Run `python *arguments` in `work`. Nothing that it started outlives this call.

        A variable that is None is unset.
        """
        environment = {**private_environment(self.root), **variables}
        log = self.root / "output"
        with log.open("wb") as output:
            child = subprocess.Popen(
                [sys.executable, *arguments],
                cwd=self.work,
                env={name: value for name, value in environment.items() if value is not None},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                **_DETACHED,
            )
        family: set[psutil.Process] = set()
        try:
            exceeded = _supervise(child, family, log, limits)
        finally:
            child.kill()
            child.wait()
            left_processes = kill_processes(self.root, family)
        with log.open("rb") as output:
            text = output.read(limits.output_kb * 1000).decode("utf-8", "replace")
        text = self.without_paths(text.replace("\r\n", "\n"))
        return Outcome(text, child.returncode, exceeded, left_processes)

    def without_paths(self, text: str) -> str:
        """This folder's name is random and means nothing to the reader."""
        return text.replace(f"{self.work}{os.sep}", "").replace(str(self.root), "<scratch>")


def _supervise(
    child: subprocess.Popen[bytes], family: set[psutil.Process], log: Path, limits: Limits
) -> Exceeded | None:
    deadline = time.monotonic() + limits.seconds
    while True:
        with suppress(psutil.Error):
            process = psutil.Process(child.pid)
            family.update([process, *process.children(recursive=True)])
        with suppress(subprocess.TimeoutExpired):
            child.wait(_POLL_SECONDS)
        if log.stat().st_size > limits.output_kb * 1000:
            return "output"
        if child.returncode is not None:
            return None
        if sum(map(_resident_bytes, family)) > limits.memory_mb * 10**6:
            return "memory"
        if time.monotonic() > deadline:
            return "time"


def _resident_bytes(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.Error:
        return 0
