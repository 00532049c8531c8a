"""The MLP as loops, with Numba's disk cache."""

import numpy as np
from numba import njit, typeof
from stopwatch import finish, lap


@njit(cache=True)
def dense(x, kernel, bias):
    out = bias.copy()
    for i in range(x.size):
        for j in range(out.size):
            out[j] += x[i] * kernel[i, j]
    return out


@njit(cache=True)
def classify(image, b0, w0, b1, w1):
    hidden = np.maximum(dense(image.ravel(), w0, b0), np.float32(0))
    logits = dense(hidden, w1, b1)
    shifted = logits - logits.max()
    return shifted - np.log(np.exp(shifted).sum())


arguments = np.load("image.npy"), *np.load("weights.npz").values()
lap("imports")

classify.compile(tuple(map(typeof, arguments)))
lap("load" if classify.stats.cache_hits else "compile")

scores = classify(*arguments)
lap("run")
finish(scores)
