"""Uses numbagg, a package from PyPI that is built on Numba."""

import numbagg
import numpy as np

for length in (10, 200, 3000):
    series = np.random.rand(3, length)
    print(numbagg.nanmean(series), numbagg.move_mean(series, window=3).shape)
