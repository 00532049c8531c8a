# Why it works: ordinary Python code now reads the global variable on every call, and passes its
# value to the compiled program as an argument. Clearing the cache, or using a static argument,
# would also give right results, but every change would then cause a recompile.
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
