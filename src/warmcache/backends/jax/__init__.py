"""The backend for JAX."""

from __future__ import annotations

from warmcache.backends.protocol import Backend

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from pathlib import Path
    from typing import Any

    from warmcache.model.listing import Entry
    from warmcache.values.staleness import Subject


class Jax(Backend):
    def compiled(self, value: object) -> Subject | None:
        from warmcache.values.staleness import Subject

        jitted: Any = value
        if type(value).__name__ != "PjitFunction" or not hasattr(value, "_fun"):
            return None
        return Subject(jitted._fun, jitted._fun) if jitted._cache_size() else None

    def entries(self, files: list[Path], root: Path) -> Iterable[Entry]:
        from warmcache.backends.jax.files import entries

        return entries(files, root)


BACKEND = Jax(
    __name__,
    title="JAX",
    framework="jax",
    library="jaxlib",
    probes={
        "jax": (
            ("counts", "events:install"),
            ("arguments", "calls:install"),
            ("disk", "disk:install"),
            ("runs", "run_counts:install"),
        ),
        "jax.experimental.serialize_executable": (("disk", "executables:install"),),
    },
)
