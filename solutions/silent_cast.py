# Why it works: a signature converts scalars and the result to the declared types, whatever that
# loses. With float64 for both, the only conversion left is from an `int` offset, which is exact
# up to 2**53.
from numba import njit


@njit("float64(float64[:], float64)")
def energy(x, offset):
    total = 0.0
    for value in x:
        total += value**2 + offset
    return total


def jit_with_warm_cache(x, offset):
    return energy(x, offset)
