# Why it works: The tax rate is an argument, so it is not
# stored in the cache entry. One entry is right for every
# rate.
from numba import njit
from settings import TAX_RATE


@njit(cache=True)
def total_due(prices, discount, tax_rate):
    total = 0.0
    for price in prices:
        total += price * (1 - discount)
    return total * (1 + tax_rate)


def jit_with_warm_cache(prices, discount):
    return total_due(prices, discount, TAX_RATE)
