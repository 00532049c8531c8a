"""The interface that each framework's backend provides."""

from __future__ import annotations

TYPE_CHECKING = False  # every child process imports this module, so it must not import `typing`
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from pathlib import Path

    from warmcache.model.events import Ability
    from warmcache.model.listing import Entry
    from warmcache.values.staleness import Subject


class Backend:
    """The description of one framework. Each backend's `__init__.py` has one, named `BACKEND`.

    `name` is the backend's package, and `framework` is the name that its events use. `library` is
    part of the path of a shared library that every process with this framework has loaded.

    `probes` maps a module's name to the probes that are installed after that module is imported.
    Each probe is an ability, and the `file:function` that installs its hooks. That function takes a
    `Probe`. If it raises an error, only its own ability is lost. Only the probes import the
    framework.
    """

    def __init__(
        self,
        name: str,
        *,
        title: str,
        framework: str,
        library: str,
        probes: Mapping[str, Iterable[tuple[Ability, str]]],
    ) -> None:
        self.name, self.title, self.framework = name, title, framework
        self.library, self.probes = library, probes

    def compiled(self, value: object) -> Subject | None:
        """Return a subject if `value` is this framework's jitted function, and has compiled."""
        return None

    def entries(self, files: list[Path], root: Path) -> Iterable[Entry]:
        """Return this framework's cache entries among the files, without running them."""
        return ()
