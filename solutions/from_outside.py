# Why it works: if you call `enable_caching()` before the function's first call, it has the same
# effect as `cache=True`. The entry also contains the function's helpers, which an upgrade can
# change. So the directory's name contains stumpy's version. This function reads none of stumpy's
# settings. For a function that does, add their values to the name too. The function's name is
# private, so put stumpy's exact version into your project's requirements.
import os

import numba
import stumpy
from stumpy.core import _welford_nanvar

numba.config.CACHE_DIR = os.path.join(os.environ["NUMBA_CACHE_DIR"], f"stumpy-{stumpy.__version__}")
_welford_nanvar.enable_caching()


def jit_with_warm_cache(x):
    (variance,) = stumpy.core.welford_nanvar(x)
    return len(x) * (variance + x.mean() ** 2 + 1)
