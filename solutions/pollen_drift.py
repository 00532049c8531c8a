# Why it works: The random numbers are drawn in plain Python
# in every call, and passed as an argument. The generator and
# its seed are the same, so the experiment can be reproduced.
import jax
import jax.numpy as jnp
import numpy as np

weather = np.random.default_rng(7)


@jax.jit
def distance_after_gust(grains, strength, gust):
    return jnp.mean(jnp.abs(grains + strength * gust))


def jit_with_warm_cache(grains, strength):
    gust = weather.normal(size=grains.shape)
    return distance_after_gust(grains, strength, gust)
