# Why it works: Numba compiled the address of the large global array into the code, so it could not
# save that code. The array is now an argument, so only its type matters. Also, the jitted function
# in the closure made the cache key different in every process. `energy` now calls `square`
# directly. `square` is a global variable, so it is not part of the key. An edit to `square` still
# invalidates the entry, because both functions are in the same file.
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
