"""The MLP with Flax and JAX. Environment variables give it a disk cache."""

import jax
import numpy as np
from mlp import MLP
from stopwatch import finish, lap

events = []
jax.monitoring.register_event_listener(lambda event, **_: events.append(event))
image, (b0, w0, b1, w1) = np.load("image.npy"), np.load("weights.npz").values()
params = {"params": {"Dense_0": {"bias": b0, "kernel": w0}, "Dense_1": {"bias": b1, "kernel": w1}}}
lap("imports")

classify = jax.jit(MLP().apply).lower(params, image).compile()
lap("load" if "/jax/compilation_cache/cache_hits" in events else "compile")

scores = np.asarray(classify(params, image))
lap("run")
finish(scores)
