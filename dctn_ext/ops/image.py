"""The scalogram: the magnitude of the wavelet transform, resized to an image."""

from collections.abc import Sequence
from functools import lru_cache
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dctn_ext.ops import reference
from dctn_ext.ops.arguments import check_batch, from_array, like_input, one_batch, real_tensor, whole_number
from dctn_ext.ops.dispatch import Operator, Place
from dctn_ext.ops.plans import Request, check_scales_shape, run_plan, scale_bytes, scale_list
from dctn_ext.ops.wavelets import linear_scales, scales_tensor

_MOST_PIXELS = 1 << 30  # along either side


class _Scalogram(Operator):
    name = "scalogram"
    arguments = "Tensor x, Tensor? scales, str wavelet, SymInt height, SymInt width, bool antialias"
    tensors = 2

    def allocate(self, keep: bool, *args: Any) -> tuple[Tensor, None]:
        x, scales, _, height, width, _ = args
        check_batch(x, "x", ("batch", "samples"))
        if scales is not None:
            check_scales_shape(scales)
        if height < 1 or width < 1:
            raise ValueError(f"size must be at least (1, 1), not {(height, width)}")
        return x.new_empty(x.shape[0], height, width), None

    def has_kernel(self, *args: Any) -> bool:
        return _request(False, *args).bank().gaussian

    def forward(self, library: ModuleType, place: Place, out: Tensor, kept: Tensor | None, *args: Any) -> None:
        x, antialias = args[0], args[-1]
        run_plan(library, place, _request(antialias and x.dtype == torch.float32, *args), x, out)

    def backward(
        self, library: ModuleType, place: Place, grad: Tensor, kept: Any, grads: Sequence[Any], *args: Any
    ) -> None:
        # The phase of a row turns far faster than its magnitude changes, so the gradient takes every sample.
        run_plan(library, place, _request(False, *args), args[0], grad, grads[0])

    def reference(self, *args: Any) -> Tensor:
        x, scales, wavelet, height, width, antialias = args
        chosen = linear_scales(wavelet=wavelet).tolist() if scales is None else scale_list(scales)
        return reference.scalogram(x, chosen, wavelet, size=(height, width), antialias=antialias)


@lru_cache(maxsize=8)
def _default_scales(wavelet: str) -> bytes:
    return linear_scales(wavelet=wavelet).tobytes()


def _request(coarse: bool, *args: Any) -> Request:
    _, scales, wavelet, height, width, antialias = args
    chosen = _default_scales(wavelet) if scales is None else scale_bytes(scales)
    return Request(chosen, wavelet, "l2", 0, (height, width, antialias, coarse))


SCALOGRAM_OPERATOR = _Scalogram()


def scalogram(
    x: Any,
    scales: Any = None,
    wavelet: str = "cmor3-3",
    *,
    size: int | Sequence[int] = (100, 100),
    antialias: bool = True,
) -> Any:
    """``F.interpolate(cwt(x, scales).abs(), size, mode="bilinear", antialias=antialias)``, without the coefficients.

    Float32 with antialiasing is within 3e-3 of that (relative L2); everything else, and the gradient, is exact.

    Args:
        x: Real signals (..., T), as a tensor or a NumPy array; the result is of the same kind.
        scales: As for `cwt`; by default ``linear_scales(256, wavelet)``, so that the top row is at Nyquist.
        wavelet: As for `cwt`.
        size: The image's (height, width), or one number for both.
        antialias: Without it, each pixel reads two samples, and impacts between them are missed.

    Returns:
        Images (..., height, width).
    """
    signals = real_tensor(from_array(x, "x"), "x", "(..., samples)")
    sides = size if isinstance(size, (Sequence, np.ndarray)) else (size, size)
    if len(sides) != 2:
        raise ValueError(f"size must be (height, width) or one number, not {size!r}")
    height, width = whole_number(sides[0], "size", 1, _MOST_PIXELS), whole_number(sides[1], "size", 1, _MOST_PIXELS)
    chosen = None if scales is None else scales_tensor(scales)
    images = SCALOGRAM_OPERATOR(one_batch(signals, 1), chosen, wavelet, height, width, bool(antialias))
    return like_input(images if signals.ndim == 2 else images.view(*signals.shape[:-1], height, width), x)
