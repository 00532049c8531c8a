# Why it works: `count` decides the shape of the slice, so tracing needs its value. That costs one
# compile for each of its few values. `offset` is only added, so it can be an ordinary argument. The
# cache key then contains its type, but not its value.
import jax
import jax.numpy as jnp


@jax.jit(static_argnames="count")
def head_sum(x, count, offset):
    return jnp.sum(x[:count] ** 2 + offset)


def jit_with_warm_cache(x, count, offset):
    return head_sum(x, count, offset)
