import functools
from pathlib import Path

import iree.runtime
import numpy as np

from warmcache.iree import aot


def build(function, params, path):
    model = functools.partial(function, params)
    Path(path).write_bytes(aot(model, np.ones(3, np.float32)))


@functools.cache
def load(path):
    return iree.runtime.load_vm_flatbuffer(Path(path).read_bytes(), driver="local-task")


def jit_with_warm_cache(x, params, path):
    return load(path).main(x).to_host()
