"""Trains a small SwiGLU block to fit a curve, with gradients that come from the rules."""

from typing import Any

import numpy as np

import infermeta as im

ops = im.ops.paddle
Weights = dict[str, Any]


def block(weights: Weights, x: Any) -> Any:
    return ops.swiglu(x @ weights["gate"] + weights["bias"], x @ weights["up"]) @ weights["down"]


def loss(weights: Weights, x: Any, target: Any) -> Any:
    return ops.mean(ops.square(block(weights, x) - target))


@im.jit
def step(weights: Weights, x: Any, target: Any) -> tuple[Weights, Any]:
    gradients = im.grad(loss)(weights, x, target)
    return {name: weights[name] - 0.1 * gradients[name] for name in weights}, loss(weights, x, target)


def train(steps: int = 300) -> list[float]:
    """The loss before each step."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(256, 4)).astype(np.float32)
    target = x[:, :1] * x[:, 1:2] + np.tanh(x[:, 2:3])
    shapes = {"gate": (4, 16), "bias": (16,), "up": (4, 16), "down": (16, 1)}
    weights = {name: rng.normal(0, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}
    losses = []
    for _ in range(steps):
        weights, before = step(weights, x, target)
        losses.append(float(before))
    return losses


if __name__ == "__main__":
    for number, value in list(enumerate(train()))[::50]:
        print(f"step {number:3}: loss {value:.4f}")
