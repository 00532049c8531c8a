"""Lesson 08's model."""

import flax.linen as nn


class MLP(nn.Module):
    @nn.compact
    def __call__(self, images):
        x = images.reshape(images.shape[0], -1)
        x = nn.relu(nn.Dense(128)(x))
        return nn.log_softmax(nn.Dense(10)(x))
