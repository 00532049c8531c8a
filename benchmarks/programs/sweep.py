"""Train ten models of 100 MB one after another, and print the peak memory of this process."""

import gc
import resource

import jax
import numpy as np


class Model:
    def __init__(self, seed):
        self.table = np.full(25_000_000, seed, np.float32)
        self.scale = float(seed)
        self.step = jax.jit(lambda x: x * self.scale)


for seed in range(10):
    model = Model(seed)
    for _ in range(3):
        model.step(1.0)
    del model
    gc.collect()
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
