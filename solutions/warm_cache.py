# Why it works: the helper is made once, so every call reaches the same function object, and JAX
# keeps one compiled program for each input type that the object has seen. The whole formula is
# inside it, so no operation is left to run as a small program of its own.
import jax
import jax.numpy as jnp


@jax.jit
def sum_of_squares(x: jax.Array) -> jax.Array:
    return jnp.sum(x**2 + 1)


def jit_with_warm_cache(x: jax.Array) -> jax.Array:
    return sum_of_squares(x)
