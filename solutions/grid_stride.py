# Why it works: each thread starts at its own place in the grid and steps by the grid's size, so
# together they take every element exactly once. A thread that starts beyond the end has an empty
# range. Neither the length nor the grid is a constant in the kernel, so one compile serves all.
import numpy as np
from numba import cuda


@cuda.jit
def terms(x, out):
    for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
        out[i] = x[i] ** 2 + 1


def jit_with_warm_cache(x, blocks, threads):
    out = np.zeros_like(x)
    terms[blocks, threads](x, out)
    return out.sum()
