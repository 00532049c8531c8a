# Why it works: each problem is fixed in the way that an earlier lesson showed.
# - Numba stored the global gain in its cache entry. The gain is now an argument (lesson 06).
# - Read-only arrays and arrays with gaps had their own signatures. The readings are now copied
#   first, and a copy is always contiguous and writable (lesson 04).
# - Every length had its own program. Now there are three sizes, and a mask (lesson 02).
# - The tolerance was static. It is now an ordinary argument, and always a float (lesson 02).
# - The warm-up call used float64, but requests use int16. Each size is now warmed up (lesson 01).
# - JAX saved nothing, because these programs compile in less than a second (lesson 03).
# - Tracing looped over a set, so each process had different cache keys (lesson 03).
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
    """Multiply the raw readings by the gain, and reduce their noise."""
    signal = np.empty(samples.size, np.float32)
    level = 0.0
    for i in range(samples.size):
        level += 0.3 * (samples[i] * gain - level)
        signal[i] = level
    return signal


@jax.jit
def wear(signal, length, tolerance):
    """Return how worn the bearing is, from 0 to 100."""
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
