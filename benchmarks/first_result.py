"""Repeat lesson 08's comparison of start-up times: `python benchmarks/first_result.py`.

It takes about a minute. The exit status is 1 if IREE needs more than a fifth of the time of JAX
with a cold cache.
"""

import json
import runpy
import sys
import time
from collections import defaultdict
from statistics import median

import jax
import numpy as np

from warmcache import lab
from warmcache.iree import aot

ROUNDS, LIMIT = 7, 0.2
CACHES = {
    "NUMBA_CACHE_DIR": "cache",
    "JAX_COMPILATION_CACHE_DIR": "cache",
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
}


def prepare() -> np.ndarray:
    """Write what the scripts read, and return the right scores."""
    lab.copy_scripts("race")
    model = runpy.run_path(str(lab.path("mlp.py")))["MLP"]()
    image = np.random.default_rng(0).standard_normal((1, 28, 28, 1), np.float32)
    params = model.init(jax.random.key(0), image)
    np.save(lab.path("image.npy"), image)
    np.savez(lab.path("weights.npz"), *jax.tree.leaves(params))
    lab.path("mlp.vmfb").write_bytes(aot(lambda images: model.apply(params, images), image))
    return np.asarray(model.apply(params, image))[0]


def main() -> int:
    jax.config.update("jax_enable_compilation_cache", False)
    expected, runs = prepare(), defaultdict(list)
    for _ in range(ROUNDS):
        lab.remove("cache")
        for name in ("JAX", "JAX", "Numba", "Numba", "IREE"):
            run = json.loads(lab.output(f"with_{name.lower()}.py", time.time(), **CACHES))
            np.testing.assert_allclose(run["scores"], expected, atol=1e-5)
            start = "cold" if "compile" in run["stages"] else "from disk"
            runs[f"{name}, {start}"].append(list(run["stages"].values()))
    print(f"{'median seconds':18}imports  compile or load    run  ratio to cold JAX")
    ratios = {}
    for label, laps in runs.items():
        pairs = zip(laps, runs["JAX, cold"], strict=True)
        ratios[label] = median(sum(ours) / sum(cold) for ours, cold in pairs)
        imports, preparing, running = np.median(laps, axis=0)
        print(f"{label:18}{imports:7.3f}{preparing:17.3f}{running:7.3f}{ratios[label]:19.2f}")
    return int(ratios["IREE, from disk"] > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
