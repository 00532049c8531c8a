# Why it works: no entry holds code from another file. `term` is called from Python, so it comes
# from its own entry, which Numba renews when formula.py changes. The price is an array of terms.
# Where that matters, keep the loop and put a hash of formula.py into its closure.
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
