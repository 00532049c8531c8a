# Why it works: lowering stops before the compiler, and a real call does not. The cache holds code
# for a shape and a dtype, so zeros warm it up for any values. `.lower(example).compile()` does
# the same without running anything, which is better when the run is long.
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
