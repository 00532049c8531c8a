# Why it works: Every row has the same two keys, and its
# values always have the same dtype. So all messages have one
# cache key.
import jax
import jax.numpy as jnp
import numpy as np


@jax.jit
def spread(row):
    values = row["values"]
    return jnp.std(values * row.get("scale", 1.0))


def jit_with_warm_cache(message):
    row = {"values": np.array(message["values"], np.float32)}
    row["scale"] = float(message.get("scale", 1))
    return spread(row)
