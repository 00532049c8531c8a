# Why it works: There is only one dispatcher, so its compiled
# code is kept. It receives an array, whose length is not part
# of its type.
import numpy as np
from numba import njit


def make_meter():
    @njit
    def climb(heights):
        total = 0.0
        for stop in range(1, len(heights)):
            total += max(heights[stop] - heights[stop - 1], 0)
        return total

    return climb


meter = make_meter()


def jit_with_warm_cache(route):
    heights = np.array(route["heights"], np.float64)
    return meter(heights)
