from pathlib import Path

import jax
from jax import export


def build(function, path):
    example = jax.ShapeDtypeStruct((3,), "float32")
    exported = export.export(jax.jit(function))(example)
    Path(path).write_bytes(exported.serialize())


def jit_with_warm_cache(x, path):
    exported = export.deserialize(Path(path).read_bytes())
    return exported.call(x)
