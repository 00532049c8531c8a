# Why it works: both programs are compiled when the function is defined. A contiguous array fits
# both signatures, and Numba chooses the exact match, in whichever order they are listed. An array
# with gaps fits only `[:]`. So no array is rejected, and no array is copied.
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
