import jax
import jax.numpy as jnp
from jax import export


def score(counts):
    return jnp.tanh(counts @ jnp.array([0.2, -0.1, 0.05]))


# In production, a build step writes these bytes to a file.
example = jax.ShapeDtypeStruct((3,), jnp.float32)
MODEL = export.export(jax.jit(score))(example).serialize()


def jit_with_warm_cache(counts):
    model = export.deserialize(MODEL)
    return jax.jit(model.call)(counts)
