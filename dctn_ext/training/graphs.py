"""A training step as a CUDA graph, by the whole-network recipe in torch's notes on CUDA semantics."""

import threading
import warnings
from collections.abc import Callable

import torch
from torch import Tensor

_WARM_UP_STEPS = 3
_CAPTURING = threading.Lock()  # torch allows a process one capture at a time


class Graphed:
    """Calls `step` on a side stream a few times, captures it, and from then on replays it.

    The warm-up steps are real ones, and capturing runs nothing, so every call takes exactly one step. `step` must set
    the gradients to None first, take tensors of one shape, and never wait for the GPU, which must be the current one.
    Each result is overwritten by the next.
    """

    def __init__(self, step: Callable[[Tensor], Tensor]) -> None:
        self.step = step
        self.calls = 0
        self.side = torch.cuda.Stream()
        self.graph = torch.cuda.CUDAGraph()

    def __call__(self, batch: Tensor) -> Tensor:
        self.calls += 1
        if self.calls <= _WARM_UP_STEPS:
            self.side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.side), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
                self.result = self.step(batch)
            torch.cuda.current_stream().wait_stream(self.side)
            return self.result
        if self.calls == _WARM_UP_STEPS + 1:
            self.batch = batch.clone()
            # Other threads may go on using the GPU, as in a search with several fits at a time.
            with _CAPTURING, torch.cuda.graph(self.graph, stream=self.side, capture_error_mode="thread_local"):
                self.result = self.step(self.batch)
        self.batch.copy_(batch)
        self.graph.replay()
        return self.result
