import os

import numpy as np

os.environ["KERAS_BACKEND"] = "jax"
import keras

keras.utils.set_random_seed(0)
model = keras.Sequential(
    [
        keras.Input((4,)),
        keras.layers.Dense(8, "relu"),
        keras.layers.Dropout(0.1),
        keras.layers.Dense(1),
    ]
)
model.compile("adam", "mse")
rows = np.random.default_rng(0).normal(size=(100, 4)).astype(np.float32)
model.fit(rows, rows.sum(axis=1), batch_size=16, epochs=2, verbose=0)
print(model.predict(rows[:3], verbose=0).sum())
