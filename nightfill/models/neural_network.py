"""A small multilayer perceptron, trained with AdamW and dropout on its inputs."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from nightfill.core.arrays import Floats

HIDDEN = (96, 48)  # Small, since it trains in NumPy on one core.
BATCH = 512
STEP, DECAY = 3e-3, 0.7  # The peak learning rate, and the weight decay per unit of that.
WARM_UP_STEPS = 20
DROPOUT = 0.3
"""The share of the inputs hidden from each example, so that no forecast hangs on a few of them."""

Layers = Sequence[Floats]
"""Each layer's weights: input by unit, with the biases as the last row."""
Batch = tuple[Floats, Callable[[Floats], Floats]]
"""Some examples' inputs, and the gradient of their loss at given outputs."""


def predict(layers: Layers, inputs: Floats) -> Floats:
    """Return each row's outputs."""
    # Doubles, rounded at the end, give a row the same outputs however many rows there are.
    return _activations(layers, inputs.astype(float))[-1].astype(np.float32)


def train(
    draw: Callable[[], Batch], width: int, start: Floats, steps: int, random: np.random.Generator
) -> list[Floats]:
    """Return layers for `width` inputs, whose outputs begin at `start`. The step falls to 0."""
    sizes = list(pairwise((width, *HIDDEN, len(start))))
    layers = [
        np.vstack([random.normal(0, gain / np.sqrt(size[0]), size), np.zeros(size[1])])
        for size, gain in zip(sizes, (0.5, 1.4, 0.07), strict=True)
    ]
    layers[-1][-1] = start
    layers = [layer.astype(np.float32) for layer in layers]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    kept = (random.random((4 * BATCH, width)) > DROPOUT) / np.float32(1 - DROPOUT)
    for done in range(steps):
        inputs, gradient_at = draw()
        first = random.integers(3 * BATCH)
        *below, outputs = _activations(layers, inputs * kept[first : first + BATCH])
        slope, step = gradient_at(outputs), STEP * min((done + 1) / WARM_UP_STEPS, 1 - done / steps)
        for depth in reversed(range(len(layers))):
            layer, mean, square = layers[depth], means[depth], squares[depth]
            gradient = np.vstack([below[depth].T @ slope, slope.sum(axis=0)])
            if depth:
                slope = (slope @ layer[:-1].T) * (below[depth] > 0)
            mean += 0.1 * (gradient - mean)
            square += max(0.01, 1 / (done + 1)) * (gradient**2 - square)
            layer[:-1] *= 1 - step * DECAY
            layer -= step * mean / np.sqrt(square + 1e-10)
    return layers


def _activations(layers: Layers, inputs: Floats) -> list[Floats]:
    values = [inputs]
    for layer in layers:
        units = values[-1] @ layer[:-1] + layer[-1]
        values.append(units if layer is layers[-1] else np.maximum(units, 0))
    return values
