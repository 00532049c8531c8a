"""Which versions of the frameworks the hooks are known to read."""

import sys

from warmcache.observe.events import Framework

TESTED = {"jax": ("0.10", "0.12"), "numba": ("0.68",)}


def framework(module: str, problem: str = "") -> Framework:
    name = module.partition(".")[0]
    version = str(getattr(sys.modules.get(name), "__version__", "of an unknown version"))
    return Framework(module, version, ".".join(version.split(".")[:2]) in TESTED[name], problem)
