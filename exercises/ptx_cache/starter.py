from pathlib import Path

from numba import cuda


def jit_with_warm_cache(kernel, signature, cc, cache_dir):
    entry = Path(cache_dir) / f"{kernel.__name__}.ptx"
    if entry.exists():
        return entry.read_text()
    ptx, _ = cuda.compile_ptx(kernel, signature, cc=cc)
    entry.write_text(ptx)
    return ptx
