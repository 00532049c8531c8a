"""A training loop in Flax's NNX, with a short last batch in every epoch."""

import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx


class Classifier(nnx.Module):
    def __init__(self, rngs):
        self.hidden = nnx.Linear(20, 64, rngs=rngs)
        self.norm = nnx.BatchNorm(64, rngs=rngs)
        self.dropout = nnx.Dropout(0.1, rngs=rngs)
        self.output = nnx.Linear(64, 10, rngs=rngs)

    def __call__(self, x):
        return self.output(self.dropout(nnx.relu(self.norm(self.hidden(x)))))


@nnx.jit
def train_step(model, optimizer, x, labels):
    def loss_of(model):
        return optax.softmax_cross_entropy_with_integer_labels(model(x), labels).mean()

    loss, gradients = nnx.value_and_grad(loss_of)(model)
    optimizer.update(model, gradients)
    return loss


@nnx.jit
def accuracy(model, x, labels):
    return jnp.mean(model(x).argmax(-1) == labels)


x, labels = np.random.rand(100, 20).astype(np.float32), np.random.randint(10, size=100)
model = Classifier(nnx.Rngs(0))
optimizer = nnx.Optimizer(model, optax.adamw(1e-3), wrt=nnx.Param)
for _ in range(3):
    model.train()
    for start in range(0, 100, 32):
        loss = train_step(model, optimizer, x[start : start + 32], labels[start : start + 32])
    model.eval()
    print(float(loss), float(accuracy(model, x, labels)))
