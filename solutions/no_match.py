# Why it works: NumPy's default integer is int64, and Numba never converts an array's dtype, so each
# dtype needs its own signature. Converting everything to int64 would work too, at the price of a
# copy. Converting to int32 would wrap large counts around in silence.
from numba import njit


@njit(["int64(int32[:])", "int64(int64[:])"])
def energy(counts):
    total = 0
    for value in counts:
        total += value**2 + 1
    return total


def jit_with_warm_cache(counts):
    return energy(counts)
