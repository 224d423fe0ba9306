"""Runs the wavelet kernels, each on the cached plan for its bank and sizes."""

from types import ModuleType
from typing import NamedTuple

import torch
from torch import Tensor

from dctn_ext.ops.banks import Bank, make_bank
from dctn_ext.ops.constants import constant
from dctn_ext.ops.dispatch import Place
from dctn_ext.ops.wavelets import MOST_SCALES


class Request(NamedTuple):
    scales: bytes
    wavelet: str
    kind: str
    margin: int = 0  # samples at each end of the signal that get no output
    image: tuple[int, int, bool, bool] | None = None  # height, width, antialias, coarse

    def bank(self) -> Bank:
        return make_bank(self.scales, self.wavelet, self.kind)


def scale_bytes(scales: Tensor) -> bytes:
    return scales.numpy().tobytes()


def scale_list(scales: Tensor) -> list[float]:
    return [scale.item() for scale in scales]  # tolist() reads memory, which torch.func.functionalize hides


def check_scales_shape(scales: Tensor) -> None:
    if scales.ndim != 1 or scales.dtype != torch.float64 or not 1 <= scales.shape[0] <= MOST_SCALES:
        raise ValueError(f"scales must be 1-D, with 1 to {MOST_SCALES} numbers, not of shape {tuple(scales.shape)}")


def run_plan(
    library: ModuleType, place: Place, request: Request, x: Tensor, y: Tensor, grad_x: Tensor | None = None
) -> None:
    """Write y, or, given grad_x, write that from the gradient y."""
    if y.stride(-1) != 1:
        y = y.contiguous()
    plan = constant(make_plan, x.device, library, request, x.shape[-1], x.itemsize)
    library.transform(place, plan.host, plan.on_device, request.image is not None, x, y, grad_x)


def make_plan(library: ModuleType, request: Request, length: int, itemsize: int) -> tuple[Tensor, None]:
    waves = torch.from_numpy(request.bank().waves)
    integrated, real, outputs = request.kind == "pywt", request.wavelet == "morl", length - 2 * request.margin
    return library.plan(waves, integrated, real, length, request.margin, outputs, request.image, itemsize), None
