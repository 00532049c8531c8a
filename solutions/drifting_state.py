# Why it works: the state now goes in with exactly the types that it comes out with, so the second
# call has the first one's key. "batches" never drifted (a weak integer plus 1 stays weak), but an
# explicit dtype keeps it safe from the next edit.
# In a real service: a float32 total keeps only about seven digits, so small batches are lost once
# it is large. Move it into a Python float from time to time.
import jax
import jax.numpy as jnp


def initial_state():
    return {"total": jnp.float32(0), "batches": jnp.int32(0)}


@jax.jit
def step(state, x):
    return {"total": state["total"] + jnp.sum(x**2 + 1), "batches": state["batches"] + 1}


def jit_with_warm_cache(state, x):
    return step(state, x)
