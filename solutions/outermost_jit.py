# Why it works: `grad` and `vmap` are inside the jitted function, so they run only during tracing.
# The jitted function is created once, and `energy` is a static part of its cache key.
# In a real service: pass the same function object each time. A new `lambda` is a new cache key, so
# it causes a recompile, and JAX keeps every program in memory.
import functools

import jax


@functools.partial(jax.jit, static_argnames="energy")
def jit_with_warm_cache(energy, rows):
    return jax.vmap(jax.grad(energy))(rows)
