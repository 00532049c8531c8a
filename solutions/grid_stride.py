# Why it works: each thread starts at its own index, and advances by the total number of threads.
# Together, the threads handle every element exactly once. A thread whose index is beyond the end of
# the array has an empty range. The array's length and the grid's size are not constants in the
# kernel, so one compiled kernel works for all of them.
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
