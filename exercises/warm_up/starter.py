import jax
import jax.numpy as jnp
import numpy as np


@jax.jit
def sum_of_squares(x):
    return jnp.sum(x**2 + 1)


for length in (3, 8):
    example = np.zeros(length, np.float32)
    sum_of_squares.lower(example)


def jit_with_warm_cache(x):
    return sum_of_squares(x)
