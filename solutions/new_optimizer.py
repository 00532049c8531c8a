# Why it works: the optimizer is created during tracing, so its new functions are not part of any
# cache key. The rate is an ordinary argument.
# In a real service: training often calls a jitted step from a Python loop, so the optimizer must
# exist outside that step. In that case, create it once with `optax.inject_hyperparams`, which
# stores the rate in the optimizer's state.
import jax
import optax
from flax import nnx


class Point(nnx.Module):
    def __init__(self, x):
        self.x = nnx.Param(x)


def loss(point):
    return (point.x[...] ** 2 + 1).sum()


@jax.jit
def jit_with_warm_cache(x, rate):
    point = Point(x)
    optimizer = nnx.Optimizer(point, optax.adam(rate), wrt=nnx.Param)
    for _ in range(3):
        optimizer.update(point, nnx.grad(loss)(point))
    return loss(point)
