"""Does little but compile small programs, and saves each: the worst case for a watcher."""

import numpy as np
from numba import njit

OFFSET = 1.0


@njit(cache=True)
def term(value):
    return value * value + OFFSET


@njit(cache=True)
def energy(x):
    total = 0.0
    for value in x.flat:
        total += term(value)
    return total


for dtype in (np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.float32, np.float64):
    for dimensions in range(1, 6):
        energy(np.ones((2,) * dimensions, dtype))
