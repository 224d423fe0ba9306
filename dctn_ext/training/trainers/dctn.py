"""DCTN's steps: one `DCTNStack` under fused Adam, replayed from a CUDA graph on a GPU."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from dctn_ext.models import DCTN, DCTNStack, Pipeline
from dctn_ext.training.graphs import Graphed
from dctn_ext.training.schedule import Loss
from dctn_ext.training.trainers.base import Trainer

_STATISTICS_BATCH = 64
_STATISTICS_WINDOWS = 2048


class DCTNTrainer(Trainer):
    round_steps = 25
    at_once_on_cpu = 1  # one network already fills the cores, and more overflow the cache

    def __init__(self, networks: Sequence[DCTN], inputs: Tensor, labels: Tensor) -> None:
        super().__init__(networks, inputs, labels)
        self.stack = DCTNStack(networks).train()
        self.rate = inputs.new_zeros((), dtype=torch.float32)  # a tensor, so that a graph sees it change

    @staticmethod
    def examples(pipeline: Pipeline, windows: Tensor) -> Tensor:
        return pipeline.prepare(windows)[:, 0]

    def start(self, loss: Loss) -> None:
        on_gpu = self.inputs.is_cuda
        stack, inputs, labels = self.stack, self.inputs, self.labels
        optimizer = self.optimizer = torch.optim.Adam(stack.parameters(), self.rate, fused=True, capturable=on_gpu)

        def step(batch: Tensor) -> Tensor:
            optimizer.zero_grad()
            losses = loss(stack(inputs[batch]).flatten(0, 1), labels[batch].flatten(), reduction="none")
            of_each = losses.view(batch.shape).mean(0)
            of_each.sum().backward()
            optimizer.step()
            return of_each.detach()

        self.step = Graphed(step) if on_gpu else step

    def run(self, batches: Tensor, rates: Tensor, done: int) -> Tensor:
        losses = self.inputs.new_empty(batches.shape[:2])
        for batch, rate, row in zip(batches.mT.contiguous(), rates, losses, strict=True):
            self.rate.copy_(rate)
            row.copy_(self.step(batch))
        return losses.T

    def state(self) -> dict[str, Tensor]:
        return self.stack.state_dict() | {
            f"{name}.{moment}": value
            for name, weight in self.stack.named_parameters()
            for moment, value in self.optimizer.state[weight].items()
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        self.stack.load_state_dict({name: state[name] for name in self.stack.state_dict()})
        for name, weight in self.stack.named_parameters():
            # Fused Adam walks memory, so a moment must be laid out as its weight is.
            moments = {key: torch.empty_like(weight).copy_(state[f"{name}.{key}"]) for key in ("exp_avg", "exp_avg_sq")}
            self.optimizer.state[weight] = {"step": state[f"{name}.step"].to(weight.device, copy=True), **moments}

    def finish(self, samples: Sequence[Tensor]) -> None:
        for network, state, sample in zip(self.networks, self.stack.state_dicts(), samples, strict=True):
            network.load_state_dict(state)
            # Running statistics remember the last few small batches. Measure them again under the final weights.
            some = sample[:_STATISTICS_WINDOWS]
            parts = some.tensor_split(math.ceil(len(some) / _STATISTICS_BATCH))
            torch.optim.swa_utils.update_bn((self.inputs[part, None] for part in parts), network)
