# Why it works: Numba compiles a global's value in, and leaves it out of the key. As an argument,
# the offset is not in the entry at all. A closure over it would be right too, since closures are
# in the key, but then every new offset would cost a compile.
import os

from numba import njit

OFFSET = float(os.environ["OFFSET"])


@njit(cache=True)
def energy(x, offset):
    total = 0.0
    for value in x:
        total += value**2 + offset
    return total


def jit_with_warm_cache(x):
    return energy(x, OFFSET)
