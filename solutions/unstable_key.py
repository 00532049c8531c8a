# Why it works: the loop runs during tracing, so its order becomes part of the program, and of the
# cache key. A set of strings has a different order in each process, but a sorted list does not. A
# fixed PYTHONHASHSEED also gives a fixed order, but the cache misses would return in any process
# that starts without it.
import jax
import jax.numpy as jnp

# name: (weight, power)
TERMS = {
    "motion": (0.5, 2),
    "spring": (0.375, 2),
    "heat": (0.125, 2),
    "rest": (1, 0),
    "tilt": (3, 1),
}
ENABLED = {"motion", "spring", "heat", "rest"}


def set_up(cache_dir):
    jax.config.update("jax_compilation_cache_dir", cache_dir)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


@jax.jit
def sum_of_terms(x):
    total = 0.0
    for name in sorted(ENABLED):
        weight, power = TERMS[name]
        total += jnp.sum(weight * x**power)
    return total


def jit_with_warm_cache(x):
    return sum_of_terms(x)
