# Why it works: Python calls `pull`, so its code is not stored
# in the entry of `kinetic_energy`. Each function has its own
# entry, which an edit to its own file invalidates.
import numpy as np
from forces import pull
from numba import njit


@njit(cache=True)
def kinetic_energy(pulls, dt):
    speeds = pulls * dt
    return np.sum(speeds**2) / 2


def jit_with_warm_cache(distances, dt):
    return kinetic_energy(pull(distances), dt)
