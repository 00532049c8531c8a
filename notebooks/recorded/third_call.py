"""Which of four calls is slow, and did it compile? Run as `python third_call.py numba|numpy`."""

import sys
import time

import numpy as np
import threadpoolctl

LENGTHS = (1, 1, 2, 2)


def in_numba():
    from numba import njit
    from numba.core import event

    covariance = njit(lambda x, y: np.cov(x, y))
    print("np.cov in Numba")
    for length in LENGTHS:
        x, y = np.random.rand(2, length)
        with event.install_recorder("numba:compile") as recorder:
            took = timed(covariance, x, y)
        print(f"  length {length}: {'compiled' if recorder.buffer else 'no compile'}, {took}")


def in_numpy():
    print("A matrix product, with no Numba")
    for length in LENGTHS:
        a, b = np.random.rand(2, length), np.random.rand(length, 2)
        print(f"  length {length}: {timed(np.dot, a, b)}")


def timed(function, *args):
    start = time.perf_counter()
    function(*args)
    return f"{(time.perf_counter() - start) * 1000:.3f} ms"


{"numba": in_numba, "numpy": in_numpy}[sys.argv[1]]()
libraries = {each["internal_api"] for each in threadpoolctl.threadpool_info()}
print("  BLAS:", ", ".join(sorted(libraries - {"openmp"})) or "unknown")
