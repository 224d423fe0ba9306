"""DCTN's 3 x 3 convolutions on the CPU, by Winograd's method. See csrc/winograd/winograd_cpu.cpp."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from dctn_ext.ops.arguments import check_batch
from dctn_ext.ops.dispatch import Operator, Place
from dctn_ext.ops.jit.loader import kernels

_CHANNEL_STEP = 16


class _Conv3x3(Operator):
    name = "conv3x3"
    arguments = "Tensor x, Tensor weight"
    tensors = inputs = 2

    def allocate(self, keep: bool, *args: Any) -> tuple[Tensor, None]:
        x, weight = args
        check_batch(x, "x", ("batch", "rows", "columns", "channels"))
        check_batch(weight, "weight", ("outputs", "rows", "columns", "inputs"))
        if weight.shape[1:] != (3, 3, x.shape[3]) or weight.dtype != x.dtype or weight.device != x.device:
            raise ValueError(
                f"weight must be {x.dtype} of shape (outputs, 3, 3, {x.shape[3]}) on {x.device}, "
                f"not {weight.dtype} of shape {tuple(weight.shape)} on {weight.device}"
            )
        return x.new_empty(*x.shape[:3], weight.shape[0]), None

    def has_kernel(self, *args: Any) -> bool:
        return suits_winograd(*args) and hasattr(kernels("cpu"), "convolve")

    def forward(self, library: ModuleType, place: Place, out: Tensor, kept: Tensor | None, *args: Any) -> None:
        self.backward(library, place, out, kept, (None, None), *args)  # asked for no gradient, the kernel runs forward

    def backward(
        self, library: ModuleType, place: Place, grad: Tensor, kept: Any, grads: Sequence[Any], *args: Any
    ) -> None:
        library.convolve(place, args[0].contiguous(), args[1], grad.contiguous(), *grads)

    def reference(self, *args: Any) -> Tensor:
        x, weight = args
        return F.conv2d(x.permute(0, 3, 1, 2), weight.permute(0, 3, 1, 2), padding=1).permute(0, 2, 3, 1)


CONV_OPERATOR = _Conv3x3()


def suits_winograd(x: Tensor, weight: Tensor) -> bool:
    """Whether `conv3x3` has a kernel for these: float32 on the CPU, with channels in multiples of 16 and no groups."""
    outputs, *taps = weight.shape
    whole = outputs > 0 and outputs % _CHANNEL_STEP == 0 and x.shape[3] % _CHANNEL_STEP == 0
    return x.is_cpu and x.dtype == weight.dtype == torch.float32 and whole and taps == [3, 3, x.shape[3]]


def conv3x3(x: Tensor, weight: Tensor) -> Tensor:
    """``F.conv2d(..., padding=1)`` with channels last: (N, H, W, C) maps and (O, 3, 3, C) filters to (N, H, W, O)."""
    return CONV_OPERATOR(x, weight)
