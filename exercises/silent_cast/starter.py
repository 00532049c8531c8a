from numba import njit


@njit("float32(float64[:], int64)")
def energy(x, offset):
    total = 0.0
    for value in x:
        total += value**2 + offset
    return total


def jit_with_warm_cache(x, offset):
    return energy(x, offset)
