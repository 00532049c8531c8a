import os

from numba import njit

os.environ["NUMBA_CACHE_DIR"] = os.environ["APP_CACHE"]


@njit(cache=True)
def energy(x):
    total = 0.0
    for value in x:
        total += value**2 + 1
    return total


def jit_with_warm_cache(x):
    return energy(x)
