"""Does little but compile small programs, and saves each: the worst case for a watcher."""

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
OFFSET = 1.0


def terms(x):
    return x**2 + OFFSET


@jax.jit
def energy(x):
    return jnp.sum(terms(x))


for length in range(1, 61):
    x = np.ones(length, np.float32)
    energy(x)
    jnp.cumsum(x)
