# Why it works: the global is now read outside the jitted function, by Python that runs on every
# call, and reaches the compiled program as an input. Clearing the cache, or a static argument,
# would also give right answers, but at the price of a compile for every change.
import jax
import jax.numpy as jnp

OFFSET = 1.0


def set_offset(value):
    global OFFSET
    OFFSET = value


@jax.jit
def shifted_sum(x, offset):
    return jnp.sum(x**2 + offset)


def jit_with_warm_cache(x):
    return shifted_sum(x, OFFSET)
