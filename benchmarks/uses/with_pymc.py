import numpy as np
import pymc as pm

heights = np.random.default_rng(0).normal(2.0, 1.0, size=30)
with pm.Model():
    mean = pm.Normal("mean", 0, 5)
    pm.Normal("heights", mean, 1.0, observed=heights)
    best = pm.find_MAP(progressbar=False)
print(round(float(best["mean"]), 4))
