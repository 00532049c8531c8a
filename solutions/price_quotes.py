# Why it works: There is only one jitted function, and the
# interest rate is its argument. So all requests have the same
# cache key.
import jax
import jax.numpy as jnp


@jax.jit
def present_value(payments, interest):
    years = jnp.arange(len(payments))
    return jnp.sum(payments / (1 + interest) ** years)


def jit_with_warm_cache(request):
    payments, interest = request["payments"], request["interest"]
    return present_value(payments, interest)
