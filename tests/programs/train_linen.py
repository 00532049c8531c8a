"""Train a model with Flax's Linen. With --ragged, each batch has another size."""

import sys

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax.training.train_state import TrainState


class Classifier(nn.Module):
    widths: tuple = (96, 48)

    @nn.compact
    def __call__(self, x, training):
        for width in self.widths:
            x = nn.relu(nn.Dense(width)(x))
            x = nn.Dropout(0.1, deterministic=not training)(x)
        return nn.Dense(10)(x)


@jax.jit
def train_step(state, x, labels, key):
    def loss_of(params):
        logits = state.apply_fn(params, x, True, rngs={"dropout": key})
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

    loss, gradients = jax.value_and_grad(loss_of)(state.params)
    return state.apply_gradients(grads=gradients), loss


@jax.jit
def accuracy(state, x, labels):
    return jnp.mean(state.apply_fn(state.params, x, False).argmax(-1) == labels)


def batch(size):
    return np.random.rand(size, 20).astype(np.float32), np.random.randint(10, size=size)


def main():
    model, key = Classifier(), jax.random.key(0)
    params = model.init(key, batch(1)[0], False)
    state = TrainState.create(apply_fn=model.apply, params=params, tx=optax.adam(1e-3))
    print("weights:", sum(jax.tree.leaves(jax.tree.map(lambda p: float(jnp.abs(p).sum()), params))))
    for step in range(6):
        size = 32 + step * ("--ragged" in sys.argv)
        state, loss = train_step(state, *batch(size), jax.random.fold_in(key, step))
    print(float(loss), float(accuracy(state, *batch(100))))


main()
