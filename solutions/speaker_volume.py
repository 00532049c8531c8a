# Why it works: `filter_jit` traces arrays, so the gain is no
# longer part of the cache key. The limit never changes, so it
# can stay a Python number.
import equinox as eqx
import jax
import jax.numpy as jnp


class Amplifier(eqx.Module):
    gain: jax.Array
    limit: float

    def __call__(self, sound):
        return jnp.minimum(self.gain * sound, self.limit)


@eqx.filter_jit
def mean_level(amplifier, sound):
    return jnp.mean(amplifier(sound))


def jit_with_warm_cache(sound, volume):
    amplifier = Amplifier(gain=jnp.float32(volume / 10), limit=3.0)
    return mean_level(amplifier, sound)
