# Why it works: the file now contains machine code that works for any length. The packages that only
# the build needs are imported inside `build`, so the server imports only IREE's runtime. In a real
# project, the build and the server would be two separate scripts.
# In a real service: give each build a new path, and start servers only after the build has
# finished. A server keeps using the file that it loaded first.
import functools
from pathlib import Path

import iree.runtime


def build(function, path):
    import jax

    from warmcache.iree import aot

    example = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), "float32")
    Path(path).write_bytes(aot(function, example))


@functools.cache
def load(path):
    return iree.runtime.load_vm_flatbuffer(Path(path).read_bytes(), driver="local-task")


def jit_with_warm_cache(x, path):
    return load(path).main(x).to_host()
