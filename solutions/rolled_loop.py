# Why it works: `fori_loop` traces its body only once, and the compiler gets a real loop. The number
# of steps can be an ordinary argument, so one program works for every number. If you need
# `jax.grad` of this function, keep the number of steps static.
import jax
import jax.numpy as jnp
from jax import lax


@jax.jit
def jit_with_warm_cache(x, steps):
    x = lax.fori_loop(0, steps, lambda _, x: x + 0.01 * jnp.cos(x), x)
    return jnp.sum(x**2 + 1)
