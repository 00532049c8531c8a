# Why it works: Numba's type for an array does not include the length, but it does include whether
# the array is writable. An array that uses the memory of a `bytes` object is read-only. The warm-up
# call now decodes bytes in the same way as a request, so its array has the same type.
import numpy as np
from numba import njit


@njit
def energy(x):
    total = 0.0
    for value in x:
        total += value**2 + 1
    return total


def jit_with_warm_cache(x):
    return energy(x)


jit_with_warm_cache(np.frombuffer(bytes(4), np.float32))
