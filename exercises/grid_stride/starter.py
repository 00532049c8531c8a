import numpy as np
from numba import cuda


@cuda.jit
def terms(x, out):
    i = cuda.grid(1)
    if i < x.size:
        out[i] = x[i] ** 2 + 1


def jit_with_warm_cache(x, blocks, threads):
    out = np.zeros_like(x)
    terms[blocks, threads](x, out)
    return out.sum()
