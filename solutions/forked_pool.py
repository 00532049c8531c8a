# Why it works: the parent compiles before it creates the pool, so each worker inherits the compiled
# code. The pool gets a plain function, which pickle sends by name. For a jitted function, each
# worker would get a new copy with an empty cache.
# In a real service: warm up before a fork only if none of the code uses JAX, a GPU or
# `parallel=True`, not even in a helper or a library. Otherwise the workers can hang or be
# terminated. Close the pool when the service stops.
import multiprocessing

import numpy as np
from numba import njit


@njit
def energy(row):
    total = 0.0
    for value in row:
        total += value**2 + 1
    return total


def work(row):
    return energy(row)


energy(np.zeros(1))
pool = multiprocessing.get_context("fork").Pool(2)


def jit_with_warm_cache(x):
    return sum(pool.map(work, x))
