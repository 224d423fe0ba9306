"""Morlet wavelets by name, and scales: grids, frequencies and the cone of influence, all in closed form."""

import math
import re
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from dctn_ext.ops.arguments import whole_number

MOST_SCALES = 1 << 20
LARGEST_SCALE = 1e12
_NAME = re.compile(r"cmor(\d+\.?\d*|\.\d+)-(\d+\.?\d*|\.\d+)")


class Morlet(NamedTuple):
    """psi(u) = (pi * bandwidth)**-0.5 * exp(-u**2 / bandwidth + 2j * pi * centre * u)."""

    bandwidth: float
    centre: float


def parse_wavelet(wavelet: str) -> Morlet:
    """The two numbers of a name such as "cmor1.5-1.0"."""
    match = _NAME.fullmatch(wavelet.lower()) if isinstance(wavelet, str) else None
    if match is None or not all(1e-3 <= float(number) <= 1e6 for number in match.groups()):
        raise ValueError(
            "wavelet must be a complex Morlet named 'cmorB-C', such as 'cmor3-3', with bandwidth B and centre "
            f"frequency C from 0.001 to 1000000, not {wavelet!r}"
        )
    return Morlet(float(match[1]), float(match[2]))


def scales_tensor(scales: Any) -> Tensor:
    """`scales` as a 1-D float64 tensor on the host. Their values are checked when a plan is made."""
    if isinstance(scales, Tensor):
        if not scales.is_cpu or scales.requires_grad or scales.is_complex():
            raise ValueError("scales are real constants: pass a list, an array or a CPU tensor that needs no gradient")
        tensor = scales.double()
    else:
        try:
            tensor = torch.from_numpy(np.array(scales, dtype=np.float64))
        except (TypeError, ValueError) as error:
            raise ValueError(f"scales must be a sequence of positive numbers: {error}") from None
    return tensor.unsqueeze(0) if tensor.ndim == 0 else tensor


def check_scales(scales: NDArray[np.float64], least: float, reason: str) -> None:
    # The slack lets through the smallest scale as float32 rounds it.
    bad = scales[~((scales >= least * (1 - 1e-7)) & (scales <= LARGEST_SCALE))]
    if bad.size:
        why = f", which {reason}" if 0 < bad[0] < least else ""
        raise ValueError(
            f"scales holds {bad[0]:.9g}{why}: the smallest valid scale is {least:.9g} and the largest {LARGEST_SCALE:g}"
        )


def linear_scales(n: int = 256, wavelet: str = "cmor3-3") -> NDArray[np.float64]:
    """`n` scales whose frequencies are evenly spaced: Nyquist first, Nyquist / n last."""
    n = whole_number(n, "n", 1, MOST_SCALES)
    return 2 * parse_wavelet(wavelet).centre * (n / np.arange(n, 0, -1, dtype=np.float64))


def log_scales(n: int, low: float, high: float, fs: float = 1.0, wavelet: str = "cmor3-3") -> NDArray[np.float64]:
    """`n` scales whose frequencies fall in equal ratios from `high` to `low`, in Hz at the sampling rate `fs`."""
    n = whole_number(n, "n", 1, MOST_SCALES)
    if not 0 < low <= high <= _positive(fs, "fs") / 2:
        raise ValueError(f"need 0 < low <= high <= fs / 2 = {fs / 2:g}, not low={low!r} and high={high!r}")
    return frequency_to_scale(np.geomspace(high, low, n), fs, wavelet)


def frequency_to_scale(frequencies: ArrayLike, fs: float = 1.0, wavelet: str = "cmor3-3") -> NDArray[np.float64]:
    """The scales centred on `frequencies`, in Hz at the sampling rate `fs`: C * fs / frequency."""
    return parse_wavelet(wavelet).centre * (_positive(fs, "fs") / _positive(frequencies, "frequencies"))


def scale_to_frequency(scales: ArrayLike, fs: float = 1.0, wavelet: str = "cmor3-3") -> NDArray[np.float64]:
    """The centre frequencies of `scales`, in Hz at the sampling rate `fs`: C * fs / scale."""
    return parse_wavelet(wavelet).centre * (_positive(fs, "fs") / _positive(scales, "scales"))


def cone_of_influence(length: int, wavelet: str = "cmor3-3") -> NDArray[np.float64]:
    """For each of `length` samples, the largest scale whose envelope has fallen to 1/e by the nearer end.

    ``scales[:, None] > cone_of_influence(T)`` marks the coefficients that padding has a large share in.
    """
    middles = np.arange(whole_number(length, "length", 1, 1 << 40)) + 0.5
    return np.minimum(middles, middles[::-1]) / math.sqrt(parse_wavelet(wavelet).bandwidth)


def _positive(values: ArrayLike, name: str) -> NDArray[np.float64]:
    array = np.asarray(values, dtype=np.float64)
    if not np.all((array > 0) & np.isfinite(array)):
        raise ValueError(f"{name} must be finite and above 0, not {values!r}")
    return array
