"""Remove what a scratch folder leaves behind.

Run as a program, this waits for its input to close and then cleans up. That happens however the
owner ends, so even a killed kernel leaves no process running.
"""

import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from warmcache.fresh.environment import MARKER


def kill_processes(folder: Path, known: Iterable[psutil.Process] = ()) -> bool:
    """Kill `known`, and every process started in `folder`. Says whether any was running."""
    found_any = False
    while running := [process for process in {*known, *_marked(folder)} if _is_alive(process)]:
        found_any, killed, known = True, False, ()
        for process in running:
            with suppress(psutil.Error):
                process.kill()
                killed = True
        if not killed:
            break
    return found_any


def _marked(folder: Path) -> Iterable[psutil.Process]:
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(MARKER) == str(folder):
                yield process


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def clean_up(folder: Path) -> None:
    kill_processes(folder)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sys.stdin.buffer.read()
    clean_up(Path(sys.argv[1]))
