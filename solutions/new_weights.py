# Why it works: the weights are now passed to `aot` as example arguments, so they become inputs
# instead of constants. `main` takes each array as a separate argument, and `jax.tree.leaves` lists
# them in the order that the compiler used. It sorts the keys of a dict, so the offset comes before
# the scale.
# In a real service: give each build a new path, and start servers only after the build has
# finished. A server keeps using the file that it loaded first.
import functools
from pathlib import Path

import iree.runtime
import jax
import numpy as np

from warmcache.iree import aot


def build(function, params, path):
    Path(path).write_bytes(aot(function, params, np.ones(3, np.float32)))


@functools.cache
def load(path):
    return iree.runtime.load_vm_flatbuffer(Path(path).read_bytes(), driver="local-task")


def jit_with_warm_cache(x, params, path):
    return load(path).main(*jax.tree.leaves((params, x))).to_host()
