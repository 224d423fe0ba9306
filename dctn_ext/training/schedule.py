"""What each step of training takes: its loss, its learning rate and its windows.

All three follow from the seed and the step's number alone, so a fit can resume at any step.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import Tensor

Loss = Callable[..., Tensor]  # called as `cross_entropy` is: with (N, K) logits, (N,) leaf numbers and a reduction

_FEWEST_EPOCHS = 2


@dataclass(frozen=True)
class Stage:
    """A run of Adam on one loss, whose learning rate falls along a cosine to zero.

    With `epochs` None it takes `steps` steps, and two epochs at least: these networks converge in a number of steps,
    whatever the number of windows.
    """

    name: str
    loss: Loss
    epochs: int | None
    steps: int

    def length(self, batches_per_epoch: int) -> int:
        if self.epochs is None:
            return max(self.steps, _FEWEST_EPOCHS * batches_per_epoch)
        return self.epochs * batches_per_epoch


def cosine_rates(highest: float, steps: range, length: int) -> np.ndarray:
    """The learning rates at `steps` of a stage that has `length` in all."""
    return highest * (1 + np.cos(np.pi * np.array(steps) / length)) / 2


class Shuffler:
    """Deals `windows` windows into batches, in a new order every epoch.

    All batches have one size, as a CUDA graph needs, and as suits batch norm: an epoch's last is filled up from its
    first.
    """

    def __init__(self, windows: int, batch_size: int, seed: int) -> None:
        self.windows, self.seed = windows, seed
        self.size = min(batch_size, windows)
        self.per_epoch = -(-windows // self.size)

    def order(self, stage: int, epoch: int) -> np.ndarray:
        return np.random.default_rng([self.seed, stage, epoch]).permutation(self.windows)

    def batches(self, stage: int, steps: range) -> np.ndarray:
        """The (len(steps), size) numbers of the windows that these steps of a stage take."""
        first, skipped = divmod(steps.start, self.per_epoch)
        epochs = range(first, (steps.stop - 1) // self.per_epoch + 1)
        orders = np.stack([self.order(stage, epoch) for epoch in epochs])
        filled = np.concatenate([orders, orders[:, : self.per_epoch * self.size - self.windows]], 1)
        return filled.reshape(-1, self.size)[skipped : skipped + len(steps)]

    def epoch_means(self, losses: np.ndarray) -> list[float]:
        """From the loss of each step of a stage."""
        starts = np.arange(0, len(losses), self.per_epoch)
        return (np.add.reduceat(losses, starts) / np.diff(starts, append=len(losses))).tolist()
