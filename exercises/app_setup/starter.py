import jax
import jax.numpy as jnp
import numpy as np


@jax.jit
def sum_of_squares(x):
    return jnp.sum(x**2 + 1)


sum_of_squares(np.zeros(3, np.float32))  # warm up


def set_up(cache_dir):
    jax.config.update("jax_compilation_cache_dir", cache_dir)


def jit_with_warm_cache(x):
    return sum_of_squares(x)
