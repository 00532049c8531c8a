# Why it works: the `def` now runs only once, so there is only one function object. The inner
# function used to read the offset from the outer function. Now the offset is an argument. Only its
# type is part of the cache key.
import jax
import jax.numpy as jnp


@jax.jit
def shifted_sum(values, offset):
    return jnp.sum(values**2 + offset)


def jit_with_warm_cache(x, offset):
    return shifted_sum(x, offset)
