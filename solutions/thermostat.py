# Why it works: The jitted function receives the target as an
# ordinary argument. The method is plain Python, so it reads
# the current target in every call.
import jax
import jax.numpy as jnp


@jax.jit
def power(rooms, target):
    return jnp.sum(jnp.maximum(target - rooms, 0))


class Thermostat:
    def __init__(self, target):
        self.target = target

    def power(self, rooms):
        return power(rooms, self.target)


house = Thermostat(21.0)


def jit_with_warm_cache(rooms, target):
    house.target = target
    return house.power(rooms)
