# Why it works: the loop runs while tracing, so its order is written into the program, and the
# program is hashed into the key. A set of strings has no fixed order from one process to the next;
# sorted, it does. A fixed PYTHONHASHSEED would only hide the fault.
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
