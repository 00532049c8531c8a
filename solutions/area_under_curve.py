# Why it works: `area` calls `dose` by its name, so its
# signature contains only an array type, which is the same in
# every process. Both functions are in one file, so an edit to
# either invalidates both entries.
import numpy as np
from numba import njit


@njit(cache=True)
def dose(hour):
    return np.exp(-hour / 4)


@njit(cache=True)
def area(hours):
    total = 0.0
    for i in range(1, len(hours)):
        total += dose(hours[i]) * (hours[i] - hours[i - 1])
    return total


def jit_with_warm_cache(hours):
    return area(hours)
