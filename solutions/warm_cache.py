# Why it works: the helper is defined once, so every call uses the same function object. JAX keeps
# one compiled program for each shape and dtype that this function has received. The whole formula
# is inside the helper, so no eager operation remains.
import jax
import jax.numpy as jnp


@jax.jit
def sum_of_squares(x: jax.Array) -> jax.Array:
    return jnp.sum(x**2 + 1)


def jit_with_warm_cache(x: jax.Array) -> jax.Array:
    return sum_of_squares(x)
