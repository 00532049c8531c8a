# Why it works: `filter_jit` treats all values that are not arrays as static. So the offset is
# converted to an array before the call. The power stays an int, because tracing needs its value.
# Only this call's copy of the model is changed. Do not train that copy, and do not convert every
# float in a model, because `filter_grad` treats each floating-point array as a weight to train.
import equinox as eqx
import jax.numpy as jnp


@eqx.filter_jit
def apply(model, x):
    return model(x)


def jit_with_warm_cache(model, x):
    for_this_call = eqx.tree_at(lambda m: m.offset, model, jnp.asarray(model.offset))
    return apply(for_this_call, x)
