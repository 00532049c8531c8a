# Why it works: Numba converts scalar arguments and the result to the declared types, even if that
# changes their values. Both are now float64. The only remaining conversion is from an `int` offset
# to a float64, which is exact up to 2**53.
from numba import njit


@njit("float64(float64[:], float64)")
def energy(x, offset):
    total = 0.0
    for value in x:
        total += value**2 + offset
    return total


def jit_with_warm_cache(x, offset):
    return energy(x, offset)
