# Why it works: the sizes are the powers of two from 16 up, so the 200 lengths need only five
# programs. NumPy does the padding, because `jnp.pad` would compile for each length. The true length
# is an ordinary argument. The function computes `x**2 + 1` for every element, and then the mask
# replaces the results for the padding with 0. A single size for all inputs also passes, but then a
# short input takes as long as the longest.
import jax
import jax.numpy as jnp
import numpy as np


@jax.jit
def sum_of_squares(x, length):
    is_real = jnp.arange(x.size) < length
    return jnp.sum(jnp.where(is_real, x**2 + 1, 0))


def jit_with_warm_cache(x):
    size = 16
    while size < len(x):
        size *= 2
    return sum_of_squares(np.pad(x, (0, size - len(x))), len(x))
