"""What does `cache=True` give a CPU function, and a CUDA kernel? Needs no GPU.

This also runs on Python 3.8, which the old versions of Numba need.
"""

import tempfile
import warnings
from pathlib import Path

import numba
from numba import cuda, njit


def subtract(a, b):
    return a - b


def subtract_kernel(a, b, out):
    for i in range(cuda.grid(1), a.size, cuda.gridsize(1)):
        out[i] = a[i] - b[i]


def cache_of(function):
    cache = getattr(function, "_cache", None)  # private, but under this name in every version
    return "none" if cache is None else type(cache).__name__


with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings(record=True) as warned:
    warnings.simplefilter("always")
    numba.config.CACHE_DIR = directory
    on_cpu = njit(cache=True)(subtract)
    on_gpu = cuda.jit(cache=True)(subtract_kernel)  # no signature: compiling would need a driver
    complaints = len(warned)
    on_cpu(2.0, 1.0)
    files = sorted(path.suffix for path in Path(directory).rglob("*.nb?"))

print("Numba", numba.__version__)
print("CPU cache: ", cache_of(on_cpu))
print("CPU files: ", *files)
print("CUDA cache:", cache_of(on_gpu))
print("warnings:  ", complaints)
