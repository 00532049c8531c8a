"""What does `cache=True` give a CPU function, and a CUDA kernel? Needs no GPU.

This also runs on Python 3.8, which the old versions of Numba need.
"""

import tempfile
from pathlib import Path

import numba
from numba import cuda, njit
from numba.cuda.cudadrv.error import CudaSupportError, NvvmSupportError


def subtract(a, b):
    return a - b


def subtract_kernel(a, b, out):
    for i in range(cuda.grid(1), a.size, cuda.gridsize(1)):
        out[i] = a[i] - b[i]


def cache_of(function):
    cache = getattr(function, "_cache", None)  # private, but under this name in every version
    return "none" if cache is None else type(cache).__name__


def with_a_signature():
    try:
        cuda.jit("void(f4[::1], f4[::1], f4[::1])", cache=True)(subtract_kernel)
    except TypeError as error:
        return f"TypeError: {error}"
    except (CudaSupportError, NvvmSupportError):
        pass  # it took the option, and got as far as needing a GPU
    return "accepted"


with tempfile.TemporaryDirectory() as directory:
    numba.config.CACHE_DIR = directory
    on_cpu = njit(cache=True)(subtract)
    on_gpu = cuda.jit(cache=True)(subtract_kernel)  # no signature: compiling would need a driver
    on_cpu(2.0, 1.0)
    files = sorted(path.suffix for path in Path(directory).rglob("*.nb?"))
    eager = with_a_signature()

print("Numba", numba.__version__)
print("CPU cache: ", cache_of(on_cpu))
print("CPU files: ", *files)
print("CUDA cache:", cache_of(on_gpu))
print("A kernel with a signature and cache=True:", eager)
