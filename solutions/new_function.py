# Why it works: the `def` now runs once, so there is one function object with one cache. What the
# closure used to capture has become an argument, and only its type is part of the key.
import jax
import jax.numpy as jnp


@jax.jit
def shifted_sum(values, offset):
    return jnp.sum(values**2 + offset)


def jit_with_warm_cache(x, offset):
    return shifted_sum(x, offset)
