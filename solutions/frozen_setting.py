# Why it works: Numba stores the value of a global variable in the compiled code, but not in the
# cache key. The offset is now an argument, so it is not in the entry at all. Putting it into a
# closure would also give right results, because a closure is part of the key. But then every new
# offset would cause a recompile.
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
