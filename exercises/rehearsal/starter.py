import numpy as np
from numba import njit


@njit
def energy(x):
    total = 0.0
    for value in x:
        total += value**2 + 1
    return total


def jit_with_warm_cache(x):
    return energy(x)


for size in range(1, 101):  # warm up with many lengths
    jit_with_warm_cache(np.ones(size, np.float32))
