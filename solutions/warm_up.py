# Why it works: `.lower(example)` stops before the compile stage, but a real call runs all four
# stages. The cache key contains the shape and the dtype, not the values, so a call with zeros
# prepares the program for all values. `.lower(example).compile()` also works. It does not run the
# program, which is better if the program takes a long time.
import jax
import jax.numpy as jnp
import numpy as np


@jax.jit
def sum_of_squares(x):
    return jnp.sum(x**2 + 1)


for length in (3, 8):
    example = np.zeros(length, np.float32)
    sum_of_squares(example)


def jit_with_warm_cache(x):
    return sum_of_squares(x)
