# Why it works: the length is no part of a Numba type, but writability is, and an array that looks
# into `bytes` is read-only. A warm-up that goes through the same decoding as a request gets the
# same type, with no need to know what that is.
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
