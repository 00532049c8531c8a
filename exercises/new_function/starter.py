import jax
import jax.numpy as jnp


def jit_with_warm_cache(x, offset):
    @jax.jit
    def shifted_sum(values):
        return jnp.sum(values**2 + offset)

    return shifted_sum(x)
