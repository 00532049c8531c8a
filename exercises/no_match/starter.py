from numba import njit


@njit("int64(int32[:])")
def energy(counts):
    total = 0
    for value in counts:
        total += value**2 + 1
    return total


def jit_with_warm_cache(counts):
    return energy(counts)
