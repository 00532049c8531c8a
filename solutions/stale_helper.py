# Why it works: no cache entry contains code from another file. `term` is called from Python, so it
# is loaded from its own entry, which an edit to formula.py invalidates. The disadvantage is a
# temporary array of terms. If that array is too large, keep the original function `energy`. Put the
# source code of formula.py into the closure of `energy`, as the lesson shows.
from formula import term
from numba import njit


@njit(cache=True)
def add_up(terms):
    total = 0.0
    for value in terms:
        total += value
    return total


def jit_with_warm_cache(x):
    return add_up(term(x))
