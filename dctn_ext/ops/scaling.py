"""The scaling of raw windows, fused with their check."""

from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from dctn_ext.ops.arguments import check_batch, check_choice, real_tensor
from dctn_ext.ops.dispatch import Place
from dctn_ext.ops.forward_only import ForwardOperator

SCALINGS = ("standard", "minmax", "none")  # in the order of Scaling in csrc/windows/windows.h


class _ScaleWindows(ForwardOperator):
    name = "scale_windows"
    arguments = "Tensor x, str scaling"
    tensors = 1

    def allocate(self, keep: bool, *args: Any) -> tuple[Tensor, None]:
        x, scaling = args
        check_batch(x, "windows", ("batch", "samples"))
        check_choice(scaling, "scaling", SCALINGS)
        return x.new_empty(x.shape, dtype=torch.float32), None

    def forward(self, library: ModuleType, place: Place, out: Tensor, kept: Tensor | None, *args: Any) -> None:
        x, scaling = args
        library.scale(place, x if x.stride(1) == 1 else x.contiguous(), SCALINGS.index(scaling), out)

    def reference(self, *args: Any) -> Tensor:
        x, scaling = args
        low, high = x.amin(-1, keepdim=True), x.amax(-1, keepdim=True)
        if scaling != "none":
            x = (x - low) / (high - low)  # first, so that no gain can overflow the squares below
        if scaling == "standard":
            x = x - x.mean(-1, keepdim=True)
            x = x * x.square().mean(-1, keepdim=True).rsqrt()
        return x.where((low < high) & (high - low).isfinite(), torch.nan).float()


SCALING_OPERATOR = _ScaleWindows()


def scale_windows(windows: Tensor, scaling: str) -> Tensor:
    """(N, T) windows as float32: "standard" (mean 0, variance 1), "minmax" (0 to 1), or with "none" as they are.

    Scaling precedes the cast, so a large offset in float64 costs the signal no digits. A window that is constant or not
    finite becomes NaN throughout.
    """
    return SCALING_OPERATOR(real_tensor(windows, "windows", "(batch, samples)"), scaling)
