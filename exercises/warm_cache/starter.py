import jax
import jax.numpy as jnp


def jit_with_warm_cache(x: jax.Array) -> jax.Array:
    return jnp.sum(x**2 + 1)
