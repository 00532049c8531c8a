# Why it works: `ravel` makes the array one-dimensional. `np.require` then sets the dtype, the
# layout ("C") and the writability ("W"), so Numba always sees the same type. An array that already
# has that type is not copied. Other arrays are copied in every call, but they cause no recompile.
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
