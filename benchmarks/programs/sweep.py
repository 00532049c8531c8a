"""Train ten models of 100 MB one after another, and print the peak memory of this process."""

import gc

import jax
import numpy as np
import psutil


class Model:
    def __init__(self, seed):
        self.table = np.full(25_000_000, seed, np.float32)
        self.scale = float(seed)
        self.step = jax.jit(lambda x: x * self.scale)


peak = 0  # `ru_maxrss` would include the memory of the process that started this one
for seed in range(10):
    model = Model(seed)
    for _ in range(3):
        model.step(1.0)
    peak = max(peak, psutil.Process().memory_info().rss)
    del model
    gc.collect()
print(peak)
