# Why it works: the cache key contains each argument's sharding, and also the active mesh. The
# warm-up calls now use the same sharding and the same active mesh as the requests.
import jax
import numpy as np


@jax.jit
def jit_with_warm_cache(x):
    return (x**2 + 1).sum()


def warm_up(mesh):
    split = jax.NamedSharding(mesh, jax.P("rows"))
    with jax.set_mesh(mesh):
        for length in (8, 16):
            jit_with_warm_cache(jax.device_put(np.zeros(length, np.float32), split))
