"""Make 100,000 warm calls of a small function, with the framework that the argument names."""

import importlib
import sys

import numpy as np

framework = importlib.import_module(sys.argv[1])
energy = framework.jit(lambda x: (x**2 + 1).sum())
x = np.ones(3, np.float32)
for _ in range(100_000):
    energy(x)
