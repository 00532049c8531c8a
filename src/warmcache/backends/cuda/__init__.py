"""The backend for Numba's CUDA target. Its caches work like Numba's, so it reuses that code."""

from warmcache.backends.protocol import Backend

BACKEND = Backend(
    __name__,
    title="The CUDA target of Numba",
    framework="numba-cuda",
    library="llvmlite",
    probes={
        "numba.cuda": (
            ("counts", "events:install_in_kernels"),
            ("counts", "events:install_in_compiler"),
            ("disk", "events:install_in_cache"),
        )
    },
)
