"""A small neural network that learns, as the trees do, the factor by which the baseline is off."""

from dataclasses import dataclass

import numpy as np

from nightfill.core.arrays import Floats
from nightfill.history.windows import ratio

HIDDEN, EPOCHS, BATCH = 48, 6, 512  # Small, since it trains in NumPy on one core.
STEP, DECAY = 3e-3, 0.3  # AdamW's peak learning rate, and its weight decay per unit of that.
LARGEST_LOG = 3.0  # Bounds the factor to about 20 either way, as a network extrapolates.


@dataclass(frozen=True)
class NeuralNetwork:
    """One hidden layer of rectified units, on standardised features."""

    centre: Floats
    scale: Floats
    hidden: Floats
    """Input by unit. The last input is always 1."""
    output: Floats

    def factor(self, matrix: Floats) -> Floats:
        """Return what each row's baseline is multiplied by."""
        logs = (self.inputs(matrix) @ self.hidden.astype(float)).clip(0) @ self.output
        # Rounding removes float noise, which depends on how many rows there are.
        return np.asarray(np.exp(logs.clip(-LARGEST_LOG, LARGEST_LOG).astype(np.float32)))

    def inputs(self, matrix: Floats) -> Floats:
        """Return the features on one scale. What is missing is taken to be usual."""
        scaled = np.nan_to_num((np.arcsinh(matrix) - self.centre) * self.scale).clip(-4, 4)
        return np.pad(scaled.astype(np.float32), ((0, 0), (0, 1)), constant_values=1)


def fit_network(matrix: Floats, sold: Floats, baseline: Floats, power: float) -> NeuralNetwork:
    """Minimise the Tweedie loss of this `power` with Adam, the step falling to 0."""
    rng, sample = np.random.default_rng(0), np.ma.masked_invalid(np.arcsinh(matrix[:10_000]))
    network = NeuralNetwork(
        sample.mean(axis=0).filled(0).astype(np.float32),
        ratio(np.ones(matrix.shape[1]), sample.std(axis=0).filled(0), 0).astype(np.float32),
        rng.normal(0, 0.05, (matrix.shape[1] + 1, HIDDEN)).astype(np.float32),
        rng.normal(0, 0.02, HIDDEN).astype(np.float32),
    )
    inputs, weights = network.inputs(matrix), (network.hidden, network.output)
    means, squares = ([np.zeros_like(one) for one in weights] for _ in range(2))
    order = np.concatenate([rng.permutation(len(inputs)) for _ in range(EPOCHS)])
    batches = np.array_split(order, -(-len(order) // BATCH))
    for done, batch in enumerate(batches):
        units = (inputs[batch] @ network.hidden).clip(0)
        mean = baseline[batch] * np.exp((units @ network.output).clip(-LARGEST_LOG, LARGEST_LOG))
        slope = (mean - sold[batch]) * mean ** (1 - power)
        gradients = inputs[batch].T @ (slope[:, None] * network.output * (units > 0)), slope @ units
        step = STEP * min((done + 1) / 20, 1 - done / len(batches))
        for weight, gradient, first, second in zip(weights, gradients, means, squares, strict=True):
            first += 0.1 * (gradient - first)
            second += max(0.01, 1 / (done + 1)) * (gradient**2 - second)
            weight -= step * (first / np.sqrt(second + 1e-12) + DECAY * weight)
    return network
