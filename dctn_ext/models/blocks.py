"""DCTN's convolutional blocks: ordinary layers, and the fused kernels that stand in for them."""

from collections import OrderedDict
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dctn_ext.ops.arguments import real_tensor
from dctn_ext.ops.norm_pool import channel_moments, norm_pool

FEATURES = 64
_LAYERS = (nn.Conv2d, nn.BatchNorm2d, nn.ReLU, nn.MaxPool2d)


def blocks(models: int = 1) -> nn.Sequential:
    """The three blocks of the paper's Table 1, for `models` networks side by side: each is one group of channels."""
    return nn.Sequential(
        _block(1, 16, 1, models), _block(16, 32, 3, models), _block(32, FEATURES, 3, models, pool=False)
    )


def pooled_features(features: nn.Sequential, images: Tensor, *, fused: bool = True) -> Tensor:
    """``features(images).mean((2, 3))``, where `features` is from `blocks`.

    The layers themselves run for whoever looks at them: a hook, as in Grad-CAM, an export, or a replaced layer such as
    `SyncBatchNorm`.
    """
    if not fused or torch.compiler.is_exporting() or torch.jit.is_tracing() or not _as_built(features):
        # A mean, because the CUDA gradient of adaptive average pooling is not deterministic.
        return features(images).mean((2, 3))
    for block in features:
        images = _fused(block, images)
    return images.flatten(1)


def _block(inputs: int, outputs: int, kernel: int, models: int, *, pool: bool = True) -> nn.Sequential:
    layers: OrderedDict[str, nn.Module] = OrderedDict(
        conv=nn.Conv2d(models * inputs, models * outputs, kernel, padding=kernel // 2, groups=models),
        norm=nn.BatchNorm2d(models * outputs),
        relu=nn.ReLU(inplace=True),
    )
    if pool:
        layers["pool"] = nn.MaxPool2d(2)
    return nn.Sequential(layers)


def _as_built(features: nn.Sequential) -> bool:
    if _hooked(features) or len(features) != 3:
        return False
    for block, size in zip(features, (4, 4, 3), strict=True):
        if not isinstance(block, nn.Sequential) or len(block) != size or _hooked(block):
            return False
        for layer, kind in zip(block, _LAYERS, strict=False):
            if type(layer) is not kind or _hooked(layer):
                return False
    return True


def _hooked(layer: nn.Module) -> bool:
    return bool(layer._forward_hooks or layer._forward_pre_hooks or layer._backward_hooks or layer._backward_pre_hooks)


def _fused(block: Any, x: Tensor) -> Tensor:
    """(N, C, H, W) to the block's output with its channels last in memory; the last block's is its mean over pixels."""
    conv, norm, *rest = block.children()
    rows, dtype = [conv.bias, norm.weight, norm.bias], x.dtype
    # The bias joins batch norm's shift, and a 1 x 1 convolution of one channel joins its scale.
    if conv.kernel_size == (1, 1) and not x.requires_grad:
        rows.append(conv.weight.flatten())
    else:
        x = F.conv2d(x, conv.weight, None, conv.stride, conv.padding, conv.dilation, conv.groups)
    maps = real_tensor(x, "x", "(N, C, H, W)").permute(0, 2, 3, 1)
    parameters = real_tensor(torch.stack(rows), "parameters", "(rows, C)")
    if norm.training:
        statistics = channel_moments(maps.detach())
        _track(norm, statistics, parameters.detach(), maps.shape[0] * maps.shape[1] * maps.shape[2])
    else:
        statistics = torch.stack([norm.running_mean, norm.running_var]).to(parameters.dtype)
    pool = "max" if len(rest) == 2 else "mean"
    pooled = norm_pool(maps, parameters, statistics, training=norm.training, pool=pool, eps=norm.eps)
    return pooled.permute(0, 3, 1, 2).to(dtype)


def _track(norm: Any, moments: Tensor, parameters: Tensor, count: int) -> None:
    """Move the running statistics as `BatchNorm2d` would, had it seen the convolution's whole output."""
    if count == 1:
        raise ValueError("batch norm needs more than one value for each channel in training; use a larger batch")
    norm.num_batches_tracked.add_(1)
    if count == 0:
        return
    mean, variance = moments
    if len(parameters) == 4:
        weight = parameters[3].view(len(mean), -1)
        mean, variance = (weight * mean[:, None]).flatten(), (weight.square() * variance[:, None]).flatten()
    dtype = norm.running_mean.dtype
    share = norm.num_batches_tracked.to(dtype).reciprocal() if norm.momentum is None else norm.momentum
    norm.running_mean.lerp_((mean + parameters[0]).to(dtype), share)
    norm.running_var.lerp_((variance * (count / (count - 1))).to(dtype), share)
