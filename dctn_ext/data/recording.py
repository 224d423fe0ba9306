"""One channel of vibration with its sampling rate."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# Anti-aliasing filters take the top tenth of a recorder's band anyway, so little is missing down to this share.
LOWEST_RATE_RATIO = 0.9


def checked_rate(fs: Any) -> float:
    """`fs` as a float, if it is a sampling rate."""
    if isinstance(fs, bool) or not isinstance(fs, Real) or not 0 < float(fs) < math.inf:
        raise ValueError(f"fs must be a positive sampling rate in Hz, not {fs!r}")
    return float(fs)


@dataclass(frozen=True, eq=False)
class Recording:
    """A vibration signal.

    Attributes:
        signal: The samples, shape (T,), in any unit.
        fs: The sampling rate in Hz.
        channel: The signal's name in its file, if it has one.
        source: What messages call the recording, usually its path.
        start: The time of the first sample in the source, in seconds.
    """

    signal: np.ndarray
    fs: float
    channel: str | None = None
    source: str = "the recording"
    start: float = 0.0

    def __post_init__(self) -> None:
        checked_rate(self.fs)
        if self.signal.ndim != 1:
            raise ValueError(f"{self.source}: signal must have shape (T,), not {self.signal.shape}")

    @property
    def duration(self) -> float:
        """The length in seconds."""
        return len(self.signal) / self.fs

    def cut(self, sample: int) -> tuple["Recording", "Recording"]:
        """The part before `sample`, and the part from it on."""
        return (
            replace(self, signal=self.signal[:sample]),
            replace(self, signal=self.signal[sample:], start=self.start + sample / self.fs),
        )

    def resample(self, fs: float) -> "Recording":
        """The recording at `fs` Hz, low-passed against aliasing. The ratio of the rates is met to 0.05%."""
        if self.fs < LOWEST_RATE_RATIO * checked_rate(fs):
            raise ValueError(
                f"{self.source}: sampled at {self.fs:g} Hz, it cannot hold the band of a model at {fs:g} Hz; "
                "record faster, or train at the lower rate"
            )
        ratio = 1 / Fraction(self.fs / fs).limit_denominator(1000)
        if ratio == 1:
            return replace(self, fs=fs)
        from scipy.signal import resample_poly  # slow to import, and most recordings do not need it

        # Taking out the mean keeps a sensor's offset from ringing at the ends and rippling between the phases.
        signal = resample_poly(self.signal.astype(np.float64), ratio.numerator, ratio.denominator, padtype="mean")
        return replace(self, signal=signal, fs=fs)

    def windows(self, length: int, *, hop: int | None = None, fs: float | None = None) -> np.ndarray:
        """A read-only view (N, length) of windows `hop` samples apart, after resampling to `fs` Hz.

        By default the windows touch without overlap. Samples after the last whole window are left out.
        """
        fs = self.fs if fs is None else checked_rate(fs)
        hop = length if hop is None else hop
        if min(length, hop) < 1:
            raise ValueError(f"length and hop must be at least 1 sample, not {length} and {hop}")
        seconds = length / fs
        if round(self.duration * fs) < length or len(signal := self.resample(fs).signal) < length:
            raise ValueError(f"{self.source}: {self.duration:.3g} s is shorter than one window of {seconds:.3g} s")
        self._refuse_dropout(seconds)
        return sliding_window_view(signal, length)[::hop]

    def _refuse_dropout(self, seconds: float) -> None:
        """Scaling would blow a dead stretch up into a signal. It is sought here because resampling blurs it."""
        repeats = np.concatenate([[False], self.signal[1:] == self.signal[:-1], [False]])
        edges = np.flatnonzero(repeats[1:] != repeats[:-1])
        for first, last in edges.reshape(-1, 2)[edges[1::2] - edges[::2] + 1 >= round(seconds * self.fs)]:
            raise ValueError(
                f"{self.source}: the signal is constant from {self.start + first / self.fs:.3f} s "
                f"to {self.start + last / self.fs:.3f} s; cut that stretch out"
            )
