# Why it works: The model is loaded and jitted once. The first
# request compiles it, and all later requests reuse that
# program.
import jax
import jax.numpy as jnp
from jax import export


def score(counts):
    return jnp.tanh(counts @ jnp.array([0.2, -0.1, 0.05]))


# In production, a build step writes these bytes to a file.
example = jax.ShapeDtypeStruct((3,), jnp.float32)
MODEL = export.export(jax.jit(score))(example).serialize()
predict = jax.jit(export.deserialize(MODEL).call)


def jit_with_warm_cache(counts):
    return predict(counts)
