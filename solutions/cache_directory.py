# Why it works: Numba reads its environment variables on import, and a cached function chooses its
# directory when it is decorated. So the variable comes first. Setting it outside the program, in
# the service's environment, is safer still: no import can get ahead of that.
# In a real service: let one process fill the cache before several workers start, because Numba
# takes no lock when it saves. The directory must be writable, or Numba silently uses another one.
import os

os.environ["NUMBA_CACHE_DIR"] = os.environ["APP_CACHE"]

from numba import njit


@njit(cache=True)
def energy(x):
    total = 0.0
    for value in x:
        total += value**2 + 1
    return total


def jit_with_warm_cache(x):
    return energy(x)
