"""The grader's log of every program that runs, and of every call of `jax.jit`."""

import hashlib
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from warmcache.course.grading.probes.alteration import Alteration
from warmcache.course.grading.probes.forks import ForkLog
from warmcache.model.events import DiskSettings

Numbers = tuple[float, ...]
MOST_NUMBERS = 10_000


@dataclass(frozen=True)
class Launch:
    """One run of a compiled program."""

    function: str
    eager: bool
    where: str
    inputs: tuple[Numbers, ...]
    outputs: tuple[Numbers, ...]
    # The top-level operations, with "jit" for a jitted function. None if it was compiled ahead of
    # time.
    operations: tuple[str, ...] | None
    framework: str = "jax"
    signature: str = ""  # for Numba: the signature that handled the call
    layouts: tuple[str, ...] = ()  # the layouts of that signature's arrays
    returns: str = ""  # that signature's return type
    equations: int = 0  # for JAX: at all depths, counting each copy in an unrolled loop
    is_split: bool = False  # an input is split across several devices
    packages: frozenset[str] = frozenset()  # for Numba: the libraries whose code is compiled in


@dataclass
class SimulatedLaunch:
    """One launch of a kernel in the CUDA simulator, which runs it as Python."""

    function: str
    where: str
    blocks: int
    threads: int  # per block
    # For each read of one element: (the thread's index in the grid, the number that it read).
    reads: list[tuple[int, float]] = field(default_factory=list)
    # For each write that is not atomic: (the thread's index, the element's address).
    writes: list[tuple[int, int]] = field(default_factory=list)
    # For each array argument after the launch: the sum of all elements, and of the changed
    # elements.
    totals: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Wrapping:
    """One call of `jax.jit` by the user's code."""

    where: str
    caller: str
    while_tracing: bool


@dataclass
class Audit:
    forks: ForkLog
    launches: list[Launch] = field(default_factory=list)
    wrappings: list[Wrapping] = field(default_factory=list)
    simulated: list[SimulatedLaunch] = field(default_factory=list)
    asked_numba_to_cache: bool = False
    # For each of the user's Numba functions: the number of operations on whole arrays. Each one
    # creates a temporary array.
    array_operations: dict[object, int] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # why a hook could not be installed
    # The functions that were passed to `jax.jit`, by id. A strong reference would keep their
    # programs alive.
    jitted: WeakValueDictionary[int, Any] = field(default_factory=WeakValueDictionary)
    alteration: Alteration = field(default_factory=Alteration)
    _settings: list[tuple[Callable[[], object], object]] = field(default_factory=list)

    def start_afresh(self) -> None:
        self.launches, self.wrappings, self.simulated = [], [], []

    def note_launch(self, launch: Launch) -> None:
        self.launches.append(launch)
        self.forks.note(launch)

    def follow_setting(self, read: Callable[[], object]) -> None:
        self._settings.append((read, read()))

    def settings_changed(self) -> bool:
        """Return whether the code changed a setting for the whole process."""
        return any(read() != original for read, original in self._settings)


def numbers_in(leaves: Iterable[Any]) -> tuple[Numbers, ...]:
    import numpy as np

    found = []
    for leaf in leaves:
        # Some values, such as random keys, have no plain numbers.
        with suppress(TypeError, ValueError):
            array = leaf if isinstance(leaf, np.ndarray) else np.array(leaf)
            found.append(tuple(array.flat[:MOST_NUMBERS].real.astype(float).tolist()))
    return tuple(found)


def confined(directory: str, scratch: Path) -> str:
    """Return `directory` if it is inside `scratch`, or else a substitute that is.

    A directory outside may be the learner's real cache.
    """
    if "://" not in str(directory) and Path(directory).resolve().is_relative_to(scratch):
        return directory
    return str(scratch / "elsewhere" / hashlib.sha256(str(directory).encode()).hexdigest()[:16])


def current_disk_settings() -> DiskSettings:
    if "jax" not in sys.modules:
        return DiskSettings()
    from warmcache.backends.jax.disk import disk_settings

    return disk_settings()
