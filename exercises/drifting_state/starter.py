import jax
import jax.numpy as jnp


def initial_state():
    return {"total": 0, "batches": 0}


@jax.jit
def step(state, x):
    return {"total": state["total"] + jnp.sum(x**2 + 1), "batches": state["batches"] + 1}


def jit_with_warm_cache(state, x):
    return step(state, x)
