"""Check whether this installation can compile PTX without a GPU or a separate CUDA toolkit."""

from importlib import metadata

# Without numba-cuda, Numba's own deprecated target would use whatever toolkit the system has.
_WHEELS = ("numba-cuda", "nvidia-nvvm", "nvidia-cuda-nvrtc")


def why_no_ptx() -> str | None:
    for wheel in _WHEELS:
        try:
            metadata.version(wheel)
        except metadata.PackageNotFoundError:
            return (
                f"Compiling PTX needs NVIDIA's packages, and `{wheel}` is not installed. The "
                "course installs them on Linux and on x86-64 Windows, up to Python 3.14. They do "
                "not exist for macOS."
            )
    return None
