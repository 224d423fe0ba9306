"""Spectra, Hilbert envelopes and their peaks. Signals have time last, after any batch dimensions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, ndimage

from dctn_ext.data.recording import checked_rate

Band = tuple[float, float]  # from and to, in Hz

_TAPERS: dict[str, Callable[[int], np.ndarray]] = {
    "boxcar": np.ones,
    "hann": lambda length: np.hanning(length + 1)[:-1],
}
_FLOOR_BINS = 101  # wide enough that a line and its skirt do not lift the median
_APART = 0.01  # peaks nearer than this share of their frequency are one line, smeared by slip


class Spectrum(NamedTuple):
    """Amplitudes (..., F) at evenly spaced frequencies (F,)."""

    hertz: np.ndarray
    amplitude: np.ndarray

    def up_to(self, top: float) -> "Spectrum":
        kept = self.hertz <= top
        return Spectrum(self.hertz[kept], self.amplitude[..., kept])


class Peak(NamedTuple):
    """A line of a spectrum. `ratio` is its amplitude over the median around it."""

    hertz: float
    amplitude: float
    ratio: float


def spectrum(signals: ArrayLike, fs: float, taper: str = "boxcar") -> Spectrum:
    """The one-sided spectrum without the mean, in which a sine reads its own amplitude.

    `taper` is ``"boxcar"``, which is none, or ``"hann"``, which keeps a line between two bins from leaking.
    """
    if taper not in _TAPERS:
        raise ValueError(f"taper must be one of {list(_TAPERS)}, not {taper!r}")
    centred = _centred(signals)
    weights = _TAPERS[taper](length := centred.shape[-1])
    amplitude = abs(fft.rfft(centred * weights)) * sides(length) / weights.sum()
    return Spectrum(fft.rfftfreq(length, 1 / checked_rate(fs)), amplitude)


def envelope(signals: ArrayLike, fs: float | None = None, band: Band | None = None) -> np.ndarray:
    """The magnitude of the analytic signal without the mean, or of its part in `band`, which needs `fs`."""
    centred = _centred(signals)
    gain = sides(length := centred.shape[-1])
    if band is not None:
        hertz = fft.rfftfreq(length, 1 / checked_rate(fs))
        gain *= (band[0] <= hertz) & (hertz <= band[1])
        if not gain.any():
            raise ValueError(f"the band {band} holds none of the signal's frequencies, 0 to {hertz[-1]:g} Hz")
    return abs(fft.ifft(fft.rfft(centred) * gain, length))


def envelope_spectrum(signals: ArrayLike, fs: float, band: Band | None = None, taper: str = "boxcar") -> Spectrum:
    """The spectrum of the envelope, in which repeated impacts are lines at their rate and its harmonics."""
    return spectrum(envelope(signals, fs, band), fs, taper)


def frequency_response(kernels: ArrayLike, fs: float, length: int = 512) -> Spectrum:
    """The gain of (..., taps) convolution kernels, at the frequencies of a signal of `length` samples or more."""
    taps = np.asarray(kernels, dtype=np.float64)
    length = max(length, taps.shape[-1])
    return Spectrum(fft.rfftfreq(length, 1 / checked_rate(fs)), abs(fft.rfft(taps, length)))


def main_peaks(of: Spectrum, count: int = 5, *, lowest: float = 0.0, least_ratio: float = 0.0) -> list[Peak]:
    """The highest lines of one spectrum, highest first, from `lowest` Hz up and `least_ratio` over the floor."""
    hertz, amplitude = of
    floor = ndimage.median_filter(amplitude, min(_FLOOR_BINS, len(amplitude)))
    left = np.flatnonzero((amplitude[1:-1] > amplitude[:-2]) & (amplitude[1:-1] >= amplitude[2:])) + 1
    left = left[(hertz[left] >= lowest) & (amplitude[left] >= least_ratio * floor[left])]
    peaks: list[Peak] = []
    while len(left) and len(peaks) < count:
        top = left[amplitude[left].argmax()]
        ratio = amplitude[top] / floor[top] if floor[top] else np.inf
        peaks.append(Peak(float(hertz[top]), float(amplitude[top]), float(ratio)))
        left = left[abs(left - top) > max(2, _APART * hertz[top] / (hertz[1] - hertz[0]))]
    return peaks


def _centred(signals: ArrayLike) -> np.ndarray:
    values = np.asarray(signals, dtype=np.float64)
    if values.ndim == 0 or values.shape[-1] < 2:
        raise ValueError(f"signals must have shape (..., T) with T >= 2, not {values.shape}")
    return values - values.mean(-1, keepdims=True)


def sides(length: int) -> np.ndarray:
    """How many bins of the two-sided spectrum each bin of the one-sided stands for."""
    return np.where(2 * np.arange(length // 2 + 1) % length, 2.0, 1.0)
