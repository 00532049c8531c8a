# Why it works: NumPy's default integer type is int64. Numba never converts the dtype of an array,
# so each dtype needs its own signature. Converting every input to int64 would also work, but it
# needs a copy. Converting to int32 would make large counts overflow without a warning.
from numba import njit


@njit(["int64(int32[:])", "int64(int64[:])"])
def energy(counts):
    total = 0
    for value in counts:
        total += value**2 + 1
    return total


def jit_with_warm_cache(counts):
    return energy(counts)
