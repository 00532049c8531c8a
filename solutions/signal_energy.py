# Why it works: The cache key is the type that the code is
# compiled for. That type contains the dtype, the number of
# dimensions and the layout, but not the length.
import numba

kernels = {}


def energy(signal):
    total = 0.0
    for sample in signal:
        total += sample * sample
    return total


def jit_with_warm_cache(signal):
    key = numba.typeof(signal)
    if key not in kernels:
        signature = (numba.typeof(signal),)
        kernels[key] = numba.njit(signature)(energy)
    return kernels[key](signal)
