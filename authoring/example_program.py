"""A program with two caching mistakes. The README has a picture of its report."""

import jax
import jax.numpy as jnp
import numpy as np

RATE = 0.1


@jax.jit
def step(weights: jax.Array) -> jax.Array:
    return weights - RATE * jnp.sin(weights)


weights = jax.device_put(np.ones(100, np.float32))
for _ in range(8):
    weights = step(weights)
    loss = jax.jit(lambda w: jnp.mean(jnp.tanh(w) ** 2))(weights)
    RATE *= 0.9
