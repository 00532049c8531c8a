# Why it works: `enable_caching()` does what `cache=True` would have done, if it comes before the
# first call. The entry also freezes the function's helpers and the settings that they read, so the
# directory is named after stumpy's version. This function reads no settings. For one that does,
# add their values to the name. The function's name is private, so pin stumpy's version.
import os

import numba
import stumpy
from stumpy.core import _welford_nanvar

numba.config.CACHE_DIR = os.path.join(os.environ["NUMBA_CACHE_DIR"], f"stumpy-{stumpy.__version__}")
_welford_nanvar.enable_caching()


def jit_with_warm_cache(x):
    (variance,) = stumpy.core.welford_nanvar(x)
    return len(x) * (variance + x.mean() ** 2 + 1)
