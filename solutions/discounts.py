# Why it works: The signature declares the percentage as a
# float. Numba converts a whole number to a float without a
# loss, so one version handles all calls.
from numba import njit


@njit("float64(float64[::1], float64)")
def final_total(prices, percent_off):
    total = 0.0
    for price in prices:
        total += price
    return total * (100 - percent_off) / 100


def jit_with_warm_cache(prices, percent_off):
    return final_total(prices, percent_off)
