# Why it works: With a minimum of 0 seconds, JAX saves this
# quick compile. `sorted` makes every process trace the
# operations in the same order, so the cache key is the same.
import jax
import jax.numpy as jnp

jax.config.update("jax_compilation_cache_dir", "jax-cache")
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

MEASURES = {"mean": jnp.mean, "peak": jnp.max, "low": jnp.min}
WANTED = {"mean", "peak", "low"}


@jax.jit
def load_index(load):
    index = 0.0
    for name in sorted(WANTED):
        index += MEASURES[name](load)
    return index


def jit_with_warm_cache(load):
    return load_index(load)
