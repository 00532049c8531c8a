# Why it works: `ravel` settles the dimensions, and `np.require` the dtype, the layout ("C") and
# the writability ("W"), so Numba sees one type. An array that is already right is not copied. For
# the others, a copy in every call is the price of never compiling again.
import numpy as np
from numba import njit


@njit
def energy(x):
    total = 0.0
    for value in x:
        total += value**2 + 1
    return total


def jit_with_warm_cache(x):
    return energy(np.require(x.ravel(), np.float64, ["C", "W"]))
