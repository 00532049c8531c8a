"""Hooks that give the grader more information than `watch()` collects.

They make warm calls slower, and keep disk caches inside the scratch folder. The tool installs them
in the same way as its own.
"""

from warmcache.backends.protocol import Backend

BACKEND = Backend(
    __name__,
    title="The grader's hooks",
    probes={
        "jax": (("counts", "in_jax:install"),),
        "numba": (("counts", "in_numba:install"),),
        "numba.cuda": (("counts", "in_simulator:install"),),
        "iree.runtime": (("counts", "in_iree:install"),),
    },
)
