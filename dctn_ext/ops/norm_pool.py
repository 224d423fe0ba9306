"""Batch norm, ReLU and pooling in one pass, on maps with their channels last. See csrc/norm_pool/norm_pool.h."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from dctn_ext.ops.arguments import check_batch, check_choice
from dctn_ext.ops.dispatch import Operator, Place
from dctn_ext.ops.forward_only import ForwardOperator

SPREAD = 16  # kSpread in the kernels
_MAPS = ("batch", "rows", "columns", "channels")


class _Moments(ForwardOperator):
    name = "channel_moments"
    arguments = "Tensor x"
    tensors = 1

    def allocate(self, keep: bool, *args: Any) -> tuple[Tensor, None]:
        (x,) = args
        check_batch(x, "x", _MAPS)
        return x.new_empty(2, x.shape[3]), None

    def forward(self, library: ModuleType, place: Place, out: Tensor, kept: Tensor | None, *args: Any) -> None:
        library.moments(place, args[0], out)

    def reference(self, *args: Any) -> Tensor:
        variance, mean = torch.var_mean(args[0], (0, 1, 2), correction=0)
        return torch.stack([mean, variance])


class _NormPool(Operator):
    name = "norm_pool"
    arguments = "Tensor x, Tensor parameters, Tensor statistics, bool training, str pool, float eps"
    tensors, inputs = 3, 2

    def allocate(self, keep: bool, *args: Any) -> tuple[Tensor, None]:
        x, parameters, statistics, training, pool, _ = args
        check_batch(x, "x", _MAPS)
        check_choice(pool, "pool", ("max", "mean"))
        batch, height, width, inputs = x.shape
        rows, channels = (4, inputs * SPREAD) if _spread(parameters) else (3, inputs)
        if channels % SPREAD or (pool == "max" and min(height, width) < 2):
            raise ValueError(
                f"x needs 2 x 2 pixels and a multiple of {SPREAD} channels, not the shape {tuple(x.shape)}"
            )
        for name, given, shape in [
            ("parameters", parameters, (rows, channels)),
            ("statistics", statistics, (2, inputs if training else channels)),
        ]:
            if given.shape != shape or given.dtype != x.dtype or given.device != x.device:
                raise ValueError(
                    f"{name} must be {x.dtype} of shape {shape} on {x.device}, "
                    f"not {given.dtype} of shape {tuple(given.shape)} on {given.device}"
                )
        size = (height // 2, width // 2) if pool == "max" else (1, 1)
        return x.new_empty(batch, *size, channels), None

    def forward(self, library: ModuleType, place: Place, out: Tensor, kept: Tensor | None, *args: Any) -> None:
        _call(library, place, out, None, None, *args)

    def backward(
        self, library: ModuleType, place: Place, grad: Tensor, kept: Any, grads: Sequence[Any], *args: Any
    ) -> None:
        grad_x, grad_parameters = grads
        if grad_parameters is None:
            grad_parameters = args[1].new_empty(args[1].shape)
        if grad_x is not None and _spread(args[1]):
            raise ValueError("norm_pool gives no gradient for an x that it spreads")
        _call(library, place, grad.contiguous(), grad_x, grad_parameters, *args)

    def reference(self, *args: Any) -> Tensor:
        x, parameters, statistics, training, pool, eps = args
        bias, gamma, beta = parameters[:3]
        z = (x.repeat_interleave(SPREAD, 3) * parameters[3] if _spread(parameters) else x) + bias
        mean, variance = (None, None) if training else statistics
        y = F.batch_norm(z.permute(0, 3, 1, 2), mean, variance, gamma, beta, training, eps=eps).relu()
        return (F.max_pool2d(y, 2) if pool == "max" else y.mean((2, 3), keepdim=True)).permute(0, 2, 3, 1)


def _spread(parameters: Tensor) -> bool:
    return parameters.shape[:1] == (4,)


def _call(
    library: ModuleType, place: Place, y: Tensor, grad_x: Tensor | None, grad_parameters: Tensor | None, *args: Any
) -> None:
    x, parameters, statistics, training, pool, eps = args
    tensors = x if _spread(parameters) else x.contiguous(), parameters.contiguous(), statistics.contiguous()
    library.normalise_and_pool(place, *tensors, training, pool == "mean", eps, y, grad_x, grad_parameters)


MOMENTS_OPERATOR = _Moments()
NORM_POOL_OPERATOR = _NormPool()


def channel_moments(x: Tensor) -> Tensor:
    """The (2, C) mean and biased variance of each channel of (N, H, W, C) maps."""
    return MOMENTS_OPERATOR(x)


def norm_pool(x: Tensor, parameters: Tensor, statistics: Tensor, *, training: bool, pool: str, eps: float) -> Tensor:
    """``pool(relu(batch_norm(weight * x + bias)))``, with nothing stored in between.

    Args:
        x: Maps (N, H, W, C) for C a multiple of 16; or (N, H, W, C / 16), each to be spread over 16 channels by a
            1 x 1 convolution, and then without a gradient.
        parameters: (3, C): the bias, and batch norm's gamma and beta. A fourth row, the weight, spreads x.
        statistics: If `training`, ``channel_moments(x)``, which the gradient takes as a function of x. Otherwise batch
            norm's running mean and variance, (2, C).
        training: Whether to normalise by the batch's own statistics.
        pool: "max" of 2 x 2 pixels, or "mean" of all.
        eps: Batch norm's.

    Returns:
        (N, H // 2, W // 2, C) or (N, 1, 1, C).
    """
    return NORM_POOL_OPERATOR(x, parameters, statistics, training, pool, eps)
