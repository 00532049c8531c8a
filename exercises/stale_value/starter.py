import jax
import jax.numpy as jnp

OFFSET = 1.0


def set_offset(value):
    global OFFSET
    OFFSET = value


@jax.jit
def shifted_sum(x):
    return jnp.sum(x**2 + OFFSET)


def jit_with_warm_cache(x):
    return shifted_sum(x)
