# Why it works: no cache entry contains code from another file. `term` is called from Python, so it
# is loaded from its own entry, which an edit to formula.py invalidates. The disadvantage is a
# temporary array of terms. If that matters, keep the original loop, and put a hash of formula.py
# into its closure.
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
