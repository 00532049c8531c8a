import jax
import jax.numpy as jnp
import numpy as np
import settings
from numba import njit

FEATURES = {  # name: (weight, what to average over the signal)
    "level": (0.9, jnp.abs),
    "power": (0.6, jnp.square),
    "calm": (-0.8, jnp.cos),
    "drift": (0.4, jnp.tanh),
}


@njit(cache=True)
def smooth(samples):
    """Multiply the raw readings by the gain, and reduce their noise."""
    signal = np.empty(samples.size, np.float32)
    level = 0.0
    for i in range(samples.size):
        level += 0.3 * (samples[i] * settings.GAIN - level)
        signal[i] = level
    return signal


@jax.jit(static_argnames="tolerance")
def wear(signal, tolerance):
    """Return how worn the bearing is, from 0 to 100."""
    evidence = -tolerance
    for name in FEATURES.keys() - settings.DISABLED:
        weight, feature = FEATURES[name]
        evidence += weight * jnp.mean(feature(signal))
    return 100 * jax.nn.sigmoid(evidence)


def set_up(cache_dir):
    jax.config.update("jax_compilation_cache_dir", cache_dir)
    jit_with_warm_cache(np.zeros(256), 1.0)  # warm up


def jit_with_warm_cache(samples, tolerance):
    return float(wear(smooth(samples), tolerance))
