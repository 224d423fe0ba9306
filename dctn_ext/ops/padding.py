"""Reflected and periodic extension of signals, and its transpose. The kernels themselves pad with zeros."""

import torch
import torch.nn.functional as F
from torch import Tensor

PADDINGS = ("zeros", "reflect", "periodic")


def extend(x: Tensor, margin: int, padding: str) -> Tensor:
    """(N, T) -> (N, margin + T + margin). The margin may span many periods."""
    period = torch.cat([x, x[:, 1:-1].flip(-1)], -1) if padding == "reflect" else x
    size = period.shape[-1]
    whole, part = divmod(margin, size)
    after_whole, after_part = divmod(x.shape[-1] + margin, size)
    return torch.cat([period[:, size - part :], period.repeat(1, whole + after_whole), period[:, :after_part]], -1)


def fold(extended: Tensor, margin: int, padding: str) -> Tensor:
    """The transpose of `extend`."""
    length = extended.shape[-1] - 2 * margin
    size = max(length, 2 * length - 2) if padding == "reflect" else length
    period = F.pad(extended, (-margin % size, -(length + margin) % size)).unflatten(-1, (-1, size)).sum(-2)
    if size > length:
        period[:, 1 : length - 1] += period[:, length:].flip(-1)
    return period[:, :length]
