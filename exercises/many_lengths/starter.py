import jax
import jax.numpy as jnp
import numpy as np


@jax.jit
def sum_of_squares(x):
    return jnp.sum(x**2 + 1)


def jit_with_warm_cache(x):
    size = len(x)  # the size to pad to
    return sum_of_squares(np.pad(x, (0, size - len(x))))
