from calibration import OFFSETS
from numba import njit


@njit(cache=True)
def square(value):
    return value**2


def make_energy(transform):
    @njit(cache=True)
    def energy(x):
        total = 0.0
        for channel in range(x.size):
            total += transform(x[channel]) + OFFSETS[channel]
        return total

    return energy


energy = make_energy(square)


def jit_with_warm_cache(x):
    return energy(x)
