"""The wavelet operators as layers. Their scales are host constants, so `.to()` leaves them alone."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn

from dctn_ext.ops.image import scalogram
from dctn_ext.ops.transform import cwt
from dctn_ext.ops.wavelets import linear_scales, scales_tensor


class _WaveletLayer(nn.Module):
    def __init__(self, scales: Any, wavelet: str, **options: Any) -> None:
        super().__init__()
        self.scales = scales_tensor(linear_scales(wavelet=wavelet) if scales is None else scales).clone()
        self.wavelet = wavelet
        self.options = options

    def extra_repr(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"{len(self.scales)} scales, {self.wavelet!r}{options}"


class CWT(_WaveletLayer):
    """`cwt` with its arguments fixed: (..., T) -> complex (..., S, T). The default scales are `linear_scales()`."""

    def __init__(
        self, scales: Any = None, wavelet: str = "cmor3-3", *, padding: str = "zeros", norm: str = "l2"
    ) -> None:
        super().__init__(scales, wavelet, padding=padding, norm=norm)

    def forward(self, x: Tensor) -> Tensor:
        return cwt(x, self.scales, self.wavelet, **self.options)


class Scalogram(_WaveletLayer):
    """`scalogram` with its arguments fixed: (..., T) -> (..., height, width)."""

    def __init__(
        self,
        scales: Any = None,
        wavelet: str = "cmor3-3",
        *,
        size: int | Sequence[int] = (100, 100),
        antialias: bool = True,
    ) -> None:
        super().__init__(scales, wavelet, size=size, antialias=antialias)

    def forward(self, x: Tensor) -> Tensor:
        return scalogram(x, self.scales, self.wavelet, **self.options)
