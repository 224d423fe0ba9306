"""What ELCNN's layers make of a window, beside what classical signal processing makes of it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from scipy.signal import find_peaks
from torch import Tensor

from dctn_ext.analysis.spectra import envelope, envelope_spectrum, spectrum
from dctn_ext.models.elcnn_variants import SGapNetwork

# Samples left out at each end. The step from the padding's zeros to a window's offset rings there, and would swamp it.
MARGIN = 32
_POOLS: dict[str, Callable[..., np.ndarray]] = {"average": np.mean, "maximum": np.max}


class FeatureMaps(NamedTuple):
    """(..., T) input windows, and the (..., kernels, T) maps of a network's convolution."""

    windows: np.ndarray
    maps: np.ndarray

    def convolution(self) -> np.ndarray:
        """The convolutional layer as one (..., T) signal: the mean over its kernels."""
        return self.maps.mean(-2)

    def sgap(self, squarings: int = 1) -> np.ndarray:
        """The S-GAP layer as one (..., T) signal: the mean of the maps, each squared `squarings` times."""
        return (self.maps ** (2**squarings)).mean(-2)

    def pick(self, rows: int | np.ndarray) -> "FeatureMaps":
        return FeatureMaps(self.windows[rows], self.maps[rows])


class Likeness(NamedTuple):
    """The correlations (...) of a layer's output with its input.

    Attributes:
        waveform: Of the two signals, as a magnitude: a kernel's sign is arbitrary, since its output is squared.
        spectrum: Of their spectra.
        envelope_spectrum: Of the output's spectrum with the input's envelope spectrum: how far the layer demodulates.
        both_envelope_spectra: Of their envelope spectra.
    """

    waveform: np.ndarray
    spectrum: np.ndarray
    envelope_spectrum: np.ndarray
    both_envelope_spectra: np.ndarray


@torch.no_grad()
def feature_maps(network: SGapNetwork, windows: Tensor) -> FeatureMaps:
    """Of (N, 1, T) scaled windows, without `MARGIN` samples at each end."""
    if windows.ndim != 3 or windows.shape[1] != 1 or windows.shape[2] < 2 * MARGIN + 2:
        raise ValueError(f"windows must have shape (N, 1, T) with T > {2 * MARGIN + 1}, not {tuple(windows.shape)}")
    maps = network.feature_maps(windows.to(network.head.weight))
    return FeatureMaps(*(each[..., MARGIN:-MARGIN].double().numpy(force=True) for each in (windows[:, 0], maps)))


@torch.no_grad()
def confidences(network: SGapNetwork, windows: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """For (N, 1, T) scaled windows: each map's mean square (N, kernels), and the (N, K) probabilities that follow."""
    squares = network.feature_maps(windows.to(network.head.weight)).square().mean(-1)
    return squares.numpy(force=True), network.head(squares).double().softmax(-1).numpy(force=True)


def class_activation(features: FeatureMaps, contributions: np.ndarray) -> np.ndarray:
    """The (..., T) sum of the maps under a class's (kernels,) contributions: Grad-CAM before its ReLU."""
    return contributions @ features.maps


def correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Pearson's coefficient along the last axis; NaN where either is constant."""
    first, second = (each - each.mean(-1, keepdims=True) for each in (first, second))
    with np.errstate(invalid="ignore"):
        return (first * second).sum(-1) / (np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1))


def spectral_correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The correlation of the amplitude spectra of (..., T) signals."""
    return correlation(spectrum(first, 1.0).amplitude, spectrum(second, 1.0).amplitude)


def likeness(outputs: np.ndarray, windows: np.ndarray) -> Likeness:
    """Of a layer's (..., T) `outputs` and the `windows` that it was given."""
    own, demodulated = spectrum(outputs, 1.0).amplitude, envelope_spectrum(windows, 1.0).amplitude
    return Likeness(
        abs(correlation(outputs, windows)),
        correlation(own, spectrum(windows, 1.0).amplitude),
        correlation(own, demodulated),
        correlation(envelope_spectrum(outputs, 1.0).amplitude, demodulated),
    )


def upper_envelope(signals: np.ndarray) -> np.ndarray:
    """Straight lines through the local maxima of (..., T) signals. An end counts as one if it exceeds its neighbour."""

    def through_peaks(signal: np.ndarray) -> np.ndarray:
        peaks = find_peaks(np.pad(signal, 1, constant_values=-np.inf))[0] - 1
        return np.interp(np.arange(len(signal)), peaks, signal[peaks])

    return np.apply_along_axis(through_peaks, -1, np.asarray(signals, dtype=np.float64))


def envelopes(features: FeatureMaps) -> dict[str, np.ndarray]:
    """The upper and Hilbert envelopes of the windows, and S-GAP's after one, two and three squarings: (..., T) each."""
    learnt = {f"{squarings}S-GAP": features.sgap(squarings) for squarings in (1, 2, 3)}
    return {"upper": upper_envelope(features.windows), "Hilbert": envelope(features.windows), **learnt}


def pool(signals: np.ndarray, size: int, kind: str) -> np.ndarray:
    """The ``"average"`` or the ``"maximum"`` of every `size` samples: (..., T // size), at the rate fs / size."""
    if kind not in _POOLS:
        raise ValueError(f"kind must be one of {list(_POOLS)}, not {kind!r}")
    if not 1 <= size <= signals.shape[-1]:
        raise ValueError(f"size must be from 1 to the signals' {signals.shape[-1]} samples, not {size!r}")
    whole = signals[..., : signals.shape[-1] // size * size]
    return _POOLS[kind](whole.reshape(*signals.shape[:-1], -1, size), -1)
