# Why it works: the initial state now has exactly the same types as the state that `step` returns,
# so the second call has the same cache key as the first. The type of "batches" did not change in
# the starter, because a weakly typed integer plus 1 is still weakly typed. An explicit dtype is
# still safer if you edit the code later.
# In a real service: a float32 keeps only about seven digits. When the total is large, adding a
# small batch no longer changes it. A Python float keeps about 16 digits. So from time to time, add
# the total to a Python float, and set the total in the state back to `jnp.float32(0)`.
import jax
import jax.numpy as jnp


def initial_state():
    return {"total": jnp.float32(0), "batches": jnp.int32(0)}


@jax.jit
def step(state, x):
    return {"total": state["total"] + jnp.sum(x**2 + 1), "batches": state["batches"] + 1}


def jit_with_warm_cache(state, x):
    return step(state, x)
