from numba import njit


@njit("float64(float64[:])", fastmath=True)
def energy(x):
    total = 0.0
    for i in range(x.size):
        total += x[i] ** 2 + 1
    return total


def jit_with_warm_cache(x):
    return energy(x)
