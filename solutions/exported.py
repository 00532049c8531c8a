# Why it works: with a symbolic shape, the export works for every length. Each file is deserialized
# only once, so JAX sees the same function object in every call, and keeps one program for each
# length.
# In a real service: use `jax.jit(exported.call)`, as this solution does, because it is much faster
# than `exported.call` alone. Also give each build a new path, and start servers only after the
# build has finished. A server keeps using the file that it loaded first.
import functools
from pathlib import Path

import jax
from jax import export


def build(function, path):
    example = jax.ShapeDtypeStruct(export.symbolic_shape("n"), "float32")
    exported = export.export(jax.jit(function))(example)
    Path(path).write_bytes(exported.serialize())


@functools.cache
def load(path):
    return jax.jit(export.deserialize(Path(path).read_bytes()).call)


def jit_with_warm_cache(x, path):
    return load(path)(x)
