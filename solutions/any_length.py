# Why it works: Numba passes a tuple as so many separate values, so its length is in its type. An
# array carries its length as data, and one program serves them all. The conversion must happen
# outside, for a jitted function is chosen by the types that it is given.
import numpy as np
from numba import njit


@njit
def energy(readings):
    total = 0.0
    for value in readings:
        total += value**2 + 1
    return total


def jit_with_warm_cache(readings):
    return energy(np.array(readings, np.float64))
