"""The backend for Numba on the CPU."""

from __future__ import annotations

from warmcache.backends.protocol import Backend

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path
    from typing import Any

    from warmcache.model.listing import Entry
    from warmcache.values.staleness import Subject


class Numba(Backend):
    def compiled(self, value: object) -> Subject | None:
        """Return the subject for a dispatcher that has compiled code, including a CUDA kernel."""
        from warmcache.values.staleness import Subject

        if type(value).__name__ not in ("CPUDispatcher", "CUDADispatcher"):
            return None
        dispatcher: Any = value
        return Subject(dispatcher, dispatcher.py_func) if dispatcher.overloads else None

    def entries(self, files: list[Path], root: Path) -> Iterable[Entry]:
        from warmcache.backends.numba.files import entries

        return entries(files, root)


BACKEND = Numba(
    __name__,
    title="Numba",
    framework="numba",
    library="llvmlite",
    probes={
        "numba": (
            ("counts", "events:install"),
            ("arguments", "keys:install"),
            ("arguments", "ufuncs_and_stencils:install"),
            ("disk", "disk:install"),
        )
    },
)
