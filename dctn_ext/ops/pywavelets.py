"""PyWavelets' `cwt` for its Morlet wavelets, on the same kernel."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from dctn_ext.ops.arguments import check_choice, from_array, like_input, one_batch, real_tensor, whole_number
from dctn_ext.ops.banks import PYWT_BOUND, pywt_morlet
from dctn_ext.ops.transform import CWT_OPERATOR, as_complex
from dctn_ext.ops.wavelets import scales_tensor


def pywt_cwt(
    data: Any,
    scales: Any,
    wavelet: Any,
    sampling_period: float = 1.0,
    method: str = "conv",
    axis: int = -1,
    *,
    precision: int = 12,
) -> tuple[Any, NDArray[np.floating]]:
    """What `pywt.cwt` converges to as its `precision` grows, with the same call, layout and frequencies.

    Args:
        data: Real or complex signals, as a NumPy array or a tensor; the coefficients are of the same kind.
        scales: Scales in samples, from 1/16 up.
        wavelet: "morl" or "cmorB-C", or the `pywt.ContinuousWavelet` of that name.
        sampling_period: Seconds per sample; it affects only the frequencies.
        method: "conv" or "fft". Like `precision`, it is accepted and changes nothing.
        axis: The time axis of `data`.
        precision: Ignored: there is no look-up table.

    Returns:
        Coefficients (S, *data.shape), and PyWavelets' frequencies, whose centre is snapped to a multiple of 1/16.
    """
    name = _name(wavelet)
    check_choice(method, "method", ("conv", "fft"))
    signals, chosen = from_array(data, "data"), scales_tensor(scales)
    if signals.ndim == 0:
        raise ValueError("data must have at least one dimension")
    axis = whole_number(axis, "axis", -signals.ndim, signals.ndim - 1) % signals.ndim
    signals = signals.movedim(axis, -1)
    if signals.is_complex():
        result = _transform(signals.real, chosen, name) + 1j * _transform(signals.imag, chosen, name)
    else:
        result = _transform(signals, chosen, name)
    result = result.movedim((-2, -1), (0, axis + 1))
    # PyWavelets reads the centre off the peak of a 16-unit FFT, skipping its zero bin.
    span = 2 * PYWT_BOUND
    centre = max(1, math.floor(pywt_morlet(name)[0].centre * span + 0.5)) / span
    return like_input(result, data), centre / np.asarray(scales, dtype=np.float64).reshape(-1) / sampling_period


def _transform(signals: Tensor, scales: Tensor, name: str) -> Tensor:
    signals = real_tensor(signals, "data", "(..., samples)")
    result = CWT_OPERATOR(one_batch(signals, 1), scales, name, "pywt", "zeros")
    batch = signals.shape[:-1]
    return result.view(*batch, *result.shape[1:]) if name == "morl" else as_complex(result, batch)


def _name(wavelet: Any) -> str:
    name = wavelet.lower() if isinstance(wavelet, str) else getattr(wavelet, "name", None)
    if not isinstance(name, str) or not (name == "morl" or name.startswith("cmor")):
        raise ValueError(f"wavelet must be a Morlet, 'morl' or 'cmorB-C', not {name or wavelet!r}")
    if isinstance(wavelet, str):
        return "cmor1-0.5" if name == "cmor" else name
    # An object's settings can be changed after it was named.
    if (wavelet.lower_bound, wavelet.upper_bound) != (-PYWT_BOUND, PYWT_BOUND):
        raise ValueError(f"wavelet must keep PyWavelets' bounds of -{PYWT_BOUND} and {PYWT_BOUND}")
    if name == "morl":
        return name
    return "cmor" + "-".join(map(np.format_float_positional, (wavelet.bandwidth_frequency, wavelet.center_frequency)))
