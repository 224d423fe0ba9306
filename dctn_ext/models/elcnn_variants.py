"""The networks that the ELCNN paper sets beside its own. All take (N, 1, T) windows to (N, K) logits."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from dctn_ext.models.elcnn import ELCNN, pad_same
from dctn_ext.ops import conv_sgap

_KERNELS, _TAPS = 10, 16  # as in ELCNN
_LAYERS = 3  # of the deep networks
_POOL = 4


class NonlinearELCNN(nn.Module):
    """ELCNN with a bias in its convolution, or an activation after it."""

    def __init__(self, num_classes: int, *, bias: bool = False, activation: type[nn.Module] = nn.Identity) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(1, _KERNELS, _TAPS, bias=bias)
        self.activation = activation()
        self.head = nn.Linear(_KERNELS, num_classes, bias=False)

    def feature_maps(self, windows: Tensor) -> Tensor:
        """The (N, 10, T) maps that S-GAP takes."""
        return self.activation(self.convolution(pad_same(windows, _TAPS)))

    def forward(self, windows: Tensor) -> Tensor:
        return self.head(self.feature_maps(windows).square().mean(-1))


class ThreeLayerELCNN(nn.Module):
    """The paper's ELCNN-3: three linear convolutions in a row, on a window that is padded once for all of them."""

    taps = _LAYERS * (_TAPS - 1) + 1

    def __init__(self, num_classes: int) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(*(nn.Conv1d(inputs, _KERNELS, _TAPS, bias=False) for inputs in _inputs()))
        self.head = nn.Linear(_KERNELS, num_classes, bias=False)

    def feature_maps(self, windows: Tensor) -> Tensor:
        """The (N, 10, T) maps that S-GAP takes."""
        return self.convolutions(pad_same(windows, self.taps))

    def forward(self, windows: Tensor) -> Tensor:
        # Linear layers in a row are one filter, whose taps are their response to an impulse, reversed.
        impulse = torch.arange(1 - self.taps, self.taps, device=windows.device) == 0
        response = self.convolutions(impulse.to(self.head.weight.dtype)[None])
        return self.head(conv_sgap(windows, response.flip(-1)[:, None]))


class TraditionalCNN(nn.Module):
    """Three convolutions of ELCNN's size, each with bias, ReLU and a max pool of 4, and a dense layer on all outputs.

    It takes windows of `window` samples only.
    """

    def __init__(self, num_classes: int, window: int = 4096) -> None:
        super().__init__()
        if window < _POOL**_LAYERS:
            raise ValueError(f"the pools need a window of at least {_POOL**_LAYERS} samples, not {window}")
        self.convolutions = nn.ModuleList(nn.Conv2d(inputs, _KERNELS, (1, _TAPS)) for inputs in _inputs())
        self.head = nn.Linear(_KERNELS * (window // _POOL**_LAYERS), num_classes)
        # Rows of an image, since channels last takes half the time and exists for images only.
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, windows: Tensor) -> Tensor:
        maps = windows.unsqueeze(2)
        for convolution in self.convolutions:
            maps = nn.functional.max_pool2d(convolution(pad_same(maps, _TAPS)), (1, _POOL)).relu()
        return self.head(maps.flatten(1))


def _inputs() -> list[int]:
    """The input channels of each layer of a deep network."""
    return [1] + [_KERNELS] * (_LAYERS - 1)


SGapNetwork = ELCNN | NonlinearELCNN | ThreeLayerELCNN  # its logits are ``head`` of the mean square of ``feature_maps``

# Table 10's networks, by the paper's names, from the number of classes.
VARIANTS: dict[str, Callable[[int], SGapNetwork]] = {
    "Bias": partial(NonlinearELCNN, bias=True),
    "Softsign": partial(NonlinearELCNN, activation=nn.Softsign),
    "ReLU": partial(NonlinearELCNN, activation=nn.ReLU),
    "ELCNN-3": ThreeLayerELCNN,
    "ELCNN-1": ELCNN,
}
