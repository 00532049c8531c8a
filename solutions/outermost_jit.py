# Why it works: `grad` and `vmap` are inside the jitted function, so they do their work once, while
# it is traced. That function is made once, and `energy` is a static part of its key.
# In a real service: pass the same function object each time. A new `lambda` is a new cache key, so
# it recompiles, and JAX keeps every program in memory.
import functools

import jax


@functools.partial(jax.jit, static_argnames="energy")
def jit_with_warm_cache(energy, rows):
    return jax.vmap(jax.grad(energy))(rows)
