# Why it works: each fault is fixed in the way that its lesson showed.
# - The gain was a global, compiled in and saved by Numba. Now it is an argument (lesson 06).
# - Read-only and strided arrays each had a signature. One copy gives them all the same (04).
# - Every length was a program. Now there are three sizes, and a mask for the padding (02).
# - The tolerance was static. Now it is data, and a float even when it arrives as an int (02).
# - The warm-up rehearsed float64, which no request has. Now it rehearses each size, in int16 (01).
# - JAX saved nothing, because these programs compile in under a second (03).
# - A set was iterated while tracing, so each process had keys of its own (03).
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
SIZES = (32, 128, 512)


@njit(cache=True)
def smooth(samples, gain):
    """Raw readings -> a calibrated signal, with less noise."""
    signal = np.empty(samples.size, np.float32)
    level = 0.0
    for i in range(samples.size):
        level += 0.3 * (samples[i] * gain - level)
        signal[i] = level
    return signal


@jax.jit
def wear(signal, length, tolerance):
    """How worn the bearing is, from 0 to 100."""
    is_real = jnp.arange(signal.size) < length
    evidence = -tolerance
    for name in sorted(FEATURES.keys() - settings.DISABLED):
        weight, feature = FEATURES[name]
        evidence += weight * jnp.mean(feature(signal), where=is_real)
    return 100 * jax.nn.sigmoid(evidence)


def set_up(cache_dir):
    jax.config.update("jax_compilation_cache_dir", cache_dir)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    for size in SIZES:
        jit_with_warm_cache(np.zeros(size, np.int16), 1.0)


def jit_with_warm_cache(samples, tolerance):
    if not 1 <= samples.size <= SIZES[-1]:
        raise ValueError(f"Expected 1 to {SIZES[-1]} readings, not {samples.size}.")
    size = next(size for size in SIZES if size >= samples.size)
    padded = np.pad(samples, (0, size - samples.size))  # a new array: contiguous and writable
    signal = smooth(padded, float(settings.GAIN))
    return float(wear(signal, samples.size, float(tolerance)))
