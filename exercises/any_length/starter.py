from numba import njit


@njit
def energy(readings):
    total = 0.0
    for value in readings:
        total += value**2 + 1
    return total


def jit_with_warm_cache(readings):
    return energy(readings)
