"""What the grader's hooks know about the whole grading process, besides their records."""

import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path

from warmcache.course.grading.probes.alteration import Alteration
from warmcache.model.lookups import DiskSettings


class ProcessState:
    def __init__(self) -> None:
        self.scratch = Path()
        self.alteration = Alteration()
        self.asked_numba_to_cache = False
        # For each of the user's Numba functions: the number of operations on whole arrays. Each one
        # creates a temporary array.
        self.array_operations: dict[object, int] = {}
        self._settings: list[tuple[Callable[[], object], object]] = []

    def begin(self, scratch: Path) -> None:
        self.scratch = scratch
        self.follow_setting(_working_directory)
        self.follow_setting(_compiler_variables)

    def follow_setting(self, read: Callable[[], object]) -> None:
        self._settings.append((read, read()))

    def settings_changed(self) -> bool:
        """Return whether the answer changed a setting for the whole process."""
        return any(read() != original for read, original in self._settings)

    def confined(self, directory: str) -> str:
        """Return `directory` if it is inside the scratch folder, or else a substitute that is.

        A directory outside may be the learner's real cache.
        """
        if "://" not in str(directory) and Path(directory).resolve().is_relative_to(self.scratch):
            return directory
        name = hashlib.sha256(str(directory).encode()).hexdigest()[:16]
        return str(self.scratch / "elsewhere" / name)


state = ProcessState()


def _working_directory() -> str | None:
    try:
        return os.getcwd()
    except FileNotFoundError:  # the answer deleted it
        return None


def _compiler_variables() -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if k.startswith(("JAX_", "XLA_", "NUMBA_"))}


def current_disk_settings() -> DiskSettings:
    if "jax" not in sys.modules:
        return DiskSettings()
    from warmcache.backends.jax.disk import disk_settings

    return disk_settings()
