"""Turns a wavelet, scales and a normalisation into the Gaussians that the planner takes."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dctn_ext.ops.wavelets import Morlet, check_scales, parse_wavelet

NORMS = ("l2", "amplitude")
# Besides NORMS: "1/l2" and "1/amplitude" undo those gains, for the inverse; "pywt" is PyWavelets' filter bank.
KINDS = (*NORMS, "1/l2", "1/amplitude", "pywt")

PYWT_BOUND = 8  # PyWavelets cuts its Morlets here


class Bank(NamedTuple):
    waves: NDArray[np.float64]  # (scales, 4): sigma, omega, gain and shift, as in csrc/cwt/planner.h
    # (row, lag, gain): PyWavelets differences a running integral that does not end at zero, which adds one far tap.
    echoes: tuple[tuple[int, int, float], ...] = ()
    gaussian: bool = True  # false where PyWavelets' cut takes off enough to matter; the kernels cannot do those


def pywt_morlet(wavelet: str) -> tuple[Morlet, float]:
    """The complex Morlet behind one of PyWavelets' names, and its factor: "morl" is the real part of one."""
    if wavelet == "morl":
        return Morlet(2.0, 5 / (2 * math.pi)), math.sqrt(2 * math.pi)
    return parse_wavelet(wavelet), 1.0


@lru_cache(maxsize=32)
def make_bank(scale_bytes: bytes, wavelet: str, kind: str) -> Bank:
    """Checks the scales, which come as the bytes of a float64 array."""
    scales = np.frombuffer(scale_bytes)
    if kind == "pywt":
        return _pywt_bank(scales, wavelet)
    morlet = parse_wavelet(wavelet)
    check_scales(scales, 2 * morlet.centre, f"puts the centre of {wavelet} above Nyquist")
    gain = np.sqrt(scales) if kind.endswith("l2") else 2.0
    return Bank(_waves(scales, morlet, 1 / gain if kind.startswith("1/") else gain, 0.0))


def _waves(scales: NDArray[np.float64], morlet: Morlet, gain: ArrayLike, shift: ArrayLike) -> NDArray[np.float64]:
    waves = np.empty((len(scales), 4))
    waves[:, 0] = scales * math.sqrt(morlet.bandwidth / 2)
    waves[:, 1] = 2 * math.pi * morlet.centre / scales
    waves[:, 2], waves[:, 3] = gain, shift
    return waves


def _pywt_bank(scales: NDArray[np.float64], wavelet: str) -> Bank:
    morlet, factor = pywt_morlet(wavelet)
    check_scales(scales, 1 / (2 * PYWT_BOUND), "is too small for PyWavelets' filter to have a tap")
    # The integral is taken at `points` whole samples from -8; the one at lag 0 is number `middle`.
    points = np.floor(2 * PYWT_BOUND * scales * (1 + 1e-7)) + 1
    middle = points - points // 2
    gain = factor * np.sqrt(scales)
    last = np.min((points - 1) / scales) - PYWT_BOUND
    echo = -gain * math.exp(-((math.pi * morlet.centre) ** 2) * morlet.bandwidth)
    return Bank(
        _waves(scales, morlet, gain, middle - 0.5 - PYWT_BOUND * scales),
        tuple((int(row), int(points[row] - middle[row]), float(echo[row])) for row in np.flatnonzero(echo < -1e-7)),
        gaussian=bool(last > 0 and math.exp(-(last**2) / morlet.bandwidth) < 1e-5),
    )
