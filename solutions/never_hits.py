# Why it works: a global array of over a million bytes is compiled in as an address, which means
# nothing to another process, so Numba refused to save. As an argument it is just a type. And a
# jitted function in a closure put its identity, new in every process, into the key. Called by its
# global name it does not, and an edit to it still renews the entry, for they share a file.
from calibration import OFFSETS
from numba import njit


@njit(cache=True)
def square(value):
    return value**2


@njit(cache=True)
def energy(x, offsets):
    total = 0.0
    for channel in range(x.size):
        total += square(x[channel]) + offsets[channel]
    return total


def jit_with_warm_cache(x):
    if x.shape != OFFSETS.shape:  # Numba does not check indices, and would read past the end
        raise ValueError(f"Expected {OFFSETS.size} readings, not {x.size}.")
    return energy(x, OFFSETS)
