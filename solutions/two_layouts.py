# Why it works: both programs are compiled at definition. A contiguous array fits both signatures,
# and Numba prefers the exact match, whichever comes first in the list. A strided one fits only
# `[:]`, so nothing is refused and nothing is copied.
# In a real service: `fastmath` also lets the compiler assume that there is no NaN or infinity.
# Leave it out if your data can contain them.
from numba import njit


@njit(["float64(float64[::1])", "float64(float64[:])"], fastmath=True)
def energy(x):
    total = 0.0
    for i in range(x.size):
        total += x[i] ** 2 + 1
    return total


def jit_with_warm_cache(x):
    return energy(x)
