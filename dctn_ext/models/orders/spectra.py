"""Spectra in shaft orders, of a window and of its envelopes in wide Morlet bands."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate, pad

from dctn_ext.ops import scalogram
from dctn_ext.ops.scaling import scale_windows

PADDING = 4  # points of a spectrum to each step of its resolution
_WAVELET = "cmor1-1"  # its band is half as wide as its centre is high, and a scale is the period in samples
_TOP_BAND = 0.35  # cycles per sample
_MOST_BANDS = 10  # half an octave apart, down to the highest order: a lower band is too narrow to follow the impacts
_WHITENING_BLOCKS = 64
_TONE = 4.0  # times the floor: lines are cut to this, so that no gear or mains tone rules a band's envelope
_DYNAMIC_RANGE = 1e-4  # what lies further under a window's mean level is rounding, and is not lifted
_STEADY = 0.005  # the floor of an envelope that hardly varies, such as a tone's, as a depth of modulation
_FLOOR_STEPS = 32  # a floor is the median over so many steps of the resolution, or over two orders if that is more


@dataclass(frozen=True)
class OrderSpectra:
    """Of N windows, at P points from order 0 up. A prominence is an amplitude over the running median.

    Attributes:
        signal: (N, P) prominences of the window itself.
        envelopes: (N, B + 1, P) prominences of its envelope in each band, and last of their mean.
        depths: (N, B + 1, P) those envelopes' amplitudes, as shares of their mean level.
        kurtosis: (N,) of the whitened window: 3 for noise, and more for impacts of any rhythm.
        bands: The B bands' centres in cycles per sample.
        turns: Of the shaft in a window, by its stated speed. A step of the resolution is ``1 / turns`` orders.
    """

    signal: Tensor
    envelopes: Tensor
    depths: Tensor
    kurtosis: Tensor
    bands: np.ndarray
    turns: float

    @property
    def step(self) -> float:
        """The orders between points."""
        return 1 / (PADDING * self.turns)


def order_spectra(windows: Tensor, turns: float, highest: float) -> OrderSpectra:
    """The spectra of (N, T) raw windows, in which the shaft turns `turns` times, up to order `highest`."""
    length, cycles = windows.shape[-1], highest * turns
    count = int(np.clip(2 * math.log2(_TOP_BAND * length / cycles) + 1, 1, _MOST_BANDS))
    bands = _TOP_BAND * 2 ** (-np.arange(count) / 2)
    # Four samples to the highest order's cycle keep what the averaging lets through from folding back onto it.
    width = min(length, 256 * math.ceil(4 * cycles / 256))
    spectrum = torch.fft.rfft(scale_windows(windows, "standard"))
    low, whitened = torch.fft.irfft(spectrum, width) * (width / length), torch.fft.irfft(_whitened(spectrum), length)
    envelopes = scalogram(whitened, 1 / bands, _WAVELET, size=(count, width))
    envelopes = envelopes / envelopes.mean(-1, keepdim=True) - 1
    envelopes = torch.cat([envelopes, envelopes.mean(1, keepdim=True)], 1)

    points, span = math.ceil(PADDING * cycles) + 1, PADDING * max(_FLOOR_STEPS, round(2 * turns))
    signal, depths = _amplitudes(low, points), _amplitudes(envelopes, points)
    # A window's two ends do not meet, and whitening turns the jump into an impact, which is all that is left of a tone.
    power = whitened.square()
    kurtosis = power[:, length // 50 : -(length // 50)].square().mean(-1) / power.mean(-1).square()
    prominences = _prominence(signal, span, _DYNAMIC_RANGE), _prominence(depths, span, _STEADY)
    return OrderSpectra(*prominences, depths, kurtosis, bands, turns)


def line_shape(steps: Tensor) -> Tensor:
    """The most that a line of amplitude 1 leaves so many steps of the resolution from its peak."""
    lobe = math.pi / 4 * (torch.sinc(steps - 0.5) + torch.sinc(steps + 0.5))
    return torch.where(steps < 1, lobe, 1 / (4 * steps**2 - 1))


def _whitened(spectrum: Tensor) -> Tensor:
    """A complex spectrum made flat, so that a weak band counts as much as a loud one."""
    power = spectrum.real.square() + spectrum.imag.square()
    floor = _running_median(power, max(_FLOOR_STEPS, power.shape[-1] // _WHITENING_BLOCKS))
    floor = floor + _DYNAMIC_RANGE**2 * power.mean(-1, keepdim=True)
    return spectrum * torch.maximum(floor, power / _TONE**2).rsqrt()


def _amplitudes(signals: Tensor, points: int) -> Tensor:
    """The first `points` of the padded amplitude spectrum, with zeros past Nyquist.

    The sine taper's lines are narrower than Hann's, which keeps a slow shaft's sidebands apart.
    """
    length = signals.shape[-1]
    taper = torch.signal.windows.cosine(length, dtype=signals.dtype, device=signals.device)
    amplitudes = torch.fft.rfft(signals * (2 * taper / taper.sum()), PADDING * length)[..., :points].abs()
    return pad(amplitudes, (0, points - amplitudes.shape[-1]))


def _prominence(amplitudes: Tensor, span: int, least: float) -> Tensor:
    return amplitudes / (_running_median(amplitudes, span).square() + least**2).sqrt()


def _running_median(values: Tensor, span: int) -> Tensor:
    """Along the last axis: the medians of half-overlapping blocks of `span`, joined by straight lines."""
    points = values.shape[-1]
    hop = max(1, min(span, points) // 2)
    rows = pad(values.reshape(-1, 1, points), (hop // 2, hop // 2 + -points % hop), mode="reflect")
    thin = max(1, hop // 32)  # 64 values give a block's median closely enough
    medians = rows.unfold(-1, hop + 2 * (hop // 2), hop)[..., ::thin].median(-1).values
    return interpolate(medians, scale_factor=hop, mode="linear")[..., :points].reshape(values.shape)
