from formula import term
from numba import njit


@njit(cache=True)
def energy(x):
    total = 0.0
    for value in x:
        total += term(value)
    return total


def jit_with_warm_cache(x):
    return energy(x)
