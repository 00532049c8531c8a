from numba import njit


@njit
def energy(x):
    total = 0.0
    for value in x.flat:
        total += value**2 + 1
    return total


def jit_with_warm_cache(x):
    return energy(x)
