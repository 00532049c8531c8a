import os

from numba import njit

OFFSET = float(os.environ["OFFSET"])


@njit(cache=True)
def energy(x):
    total = 0.0
    for value in x:
        total += value**2 + OFFSET
    return total


def jit_with_warm_cache(x):
    return energy(x)
