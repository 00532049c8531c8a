# Why it works: Numba passes a tuple as separate values, so the length of a tuple is part of its
# type. The program reads the length of an array at run time, so one program works for all lengths.
# The conversion must happen outside the jitted function, because Numba chooses the program from the
# argument types.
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
