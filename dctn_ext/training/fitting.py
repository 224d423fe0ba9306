"""The training loop."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from dctn_ext.models import Pipeline
from dctn_ext.training.runtime import repeatable_convolutions
from dctn_ext.training.windows import chunks

_FEWEST_EPOCHS = 2
_STATISTICS_BATCH = 64
_STATISTICS_WINDOWS = 2048


@dataclass(frozen=True)
class Stage:
    """A run of Adam on one loss, whose learning rate falls along a cosine to zero.

    With `epochs` None it takes `steps` steps, and two epochs at least: these networks converge in a number of steps,
    whatever the number of windows.
    """

    name: str
    loss: Callable[[Tensor, Tensor], Tensor]
    epochs: int | None
    steps: int

    def length(self, batches_per_epoch: int) -> int:
        if self.epochs is None:
            return max(self.steps, _FEWEST_EPOCHS * batches_per_epoch)
        return self.epochs * batches_per_epoch


def fit_pipeline(
    pipeline: Pipeline,
    windows: np.ndarray,
    targets: np.ndarray,
    stages: Sequence[Stage],
    *,
    batch_size: int,
    learning_rate: float,
    seed: int,
    device: torch.device,
    verbose: bool,
) -> list[float]:
    """Train `pipeline` on `device`, from checked (N, T) `windows` and their (N,) leaf indices.

    Returns:
        The mean loss of each epoch, through all stages.

    Raises:
        FloatingPointError: Training diverged.
    """
    network = pipeline.to(device).network.train()
    inputs = torch.cat([pipeline.prepare(chunk) for chunk in chunks(windows, device)])
    labels = torch.as_tensor(targets, dtype=torch.int64, device=device)
    shuffler = torch.Generator().manual_seed(seed)
    batches_per_epoch = math.ceil(len(inputs) / batch_size)

    def shuffled() -> Tensor:
        return torch.randperm(len(inputs), generator=shuffler).to(device)

    losses = []
    with torch.enable_grad(), repeatable_convolutions():
        for stage in stages:
            steps = stage.length(batches_per_epoch)
            optimizer = torch.optim.Adam(network.parameters(), learning_rate, fused=True)
            schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
            with tqdm(desc=stage.name, total=steps, unit="step", mininterval=1, disable=not verbose) as progress:
                for done in range(0, steps, batches_per_epoch):
                    # Even batches, since a last one of a window or two would jolt batch norm.
                    batches = shuffled().tensor_split(batches_per_epoch)[: steps - done]
                    total = torch.zeros((), device=device)
                    for batch in batches:
                        loss = stage.loss(network(inputs[batch]), labels[batch])
                        optimizer.zero_grad()
                        loss.backward()
                        optimizer.step()
                        schedule.step()
                        total += loss.detach()
                        progress.update()
                    losses.append(total.item() / len(batches))
                    _refuse_divergence(network, losses[-1])
                    progress.set_postfix(loss=f"{losses[-1]:.3f}", refresh=False)
        # Running statistics remember the last few small batches. Measure them again under the final weights.
        sample = shuffled()[:_STATISTICS_WINDOWS]
        parts = sample.tensor_split(math.ceil(len(sample) / _STATISTICS_BATCH))
        torch.optim.swa_utils.update_bn((inputs[part] for part in parts), network)
    network.zero_grad()
    pipeline.eval()
    return losses


def _refuse_divergence(network: nn.Module, loss: float) -> None:
    if not (math.isfinite(loss) and all(weight.isfinite().all() for weight in network.parameters())):
        raise FloatingPointError("training diverged; lower learning_rate, or use scaling='standard'")
