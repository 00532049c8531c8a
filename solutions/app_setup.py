# Why it works: the directory and the thresholds are set before anything compiles. So the first
# process saves every program, and the second process finds them all. The warm-up call comes last.
# After a restart, that call loads the program from disk into memory. So the first request is a hit
# in the memory cache.
# In a real service: let one process fill the directory before several workers start. Allow only
# trusted accounts to write there, because the entries are executable code.
import jax
import jax.numpy as jnp
import numpy as np


@jax.jit
def sum_of_squares(x):
    return jnp.sum(x**2 + 1)


def set_up(cache_dir):
    jax.config.update("jax_compilation_cache_dir", cache_dir)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    jax.config.update("jax_persistent_cache_min_entry_size_bytes", -1)
    sum_of_squares(np.zeros(3, np.float32))  # warm up


def jit_with_warm_cache(x):
    return sum_of_squares(x)
