import jax
import jax.numpy as jnp


@jax.jit(static_argnames=("count", "offset"))
def head_sum(x, count, offset):
    return jnp.sum(x[:count] ** 2 + offset)


def jit_with_warm_cache(x, count, offset):
    return head_sum(x, count, offset)
