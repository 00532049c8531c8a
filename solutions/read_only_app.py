# Why it works: `__pycache__` works at any path if it stays with its source files. But Numba reads
# it only if it can also write to it. So each worker imports its own writable copy. This also means
# that two workers never save to the same folder.
import importlib
import shutil
import sys
from pathlib import Path

import numpy as np


def load(folder):
    sys.path.insert(0, folder)
    return importlib.import_module("kernels")


def build(app):
    load(app).energy(np.zeros(1))


def set_up(app, scratch):
    global kernels
    shutil.copytree(app, scratch, dirs_exist_ok=True)
    for folder in Path(scratch).glob("**/"):  # `copytree` also copies the read-only permissions
        folder.chmod(0o700)
    kernels = load(scratch)


def jit_with_warm_cache(x):
    return kernels.energy(x)
