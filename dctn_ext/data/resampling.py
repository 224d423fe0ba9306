"""Changing a signal's rate, any stretch at a time."""

import math
from fractions import Fraction
from functools import cached_property

import numpy as np

from dctn_ext.data.blocks import blocks

_HALF_FILTER = 10  # SciPy's, in periods of the lower rate


class Resampled:
    """A signal at `ratio` times its rate, met to 0.05%. Stretches join exactly as if it were resampled whole."""

    def __init__(self, signal: np.ndarray, ratio: float) -> None:
        self._signal = signal
        self._down, self._up = Fraction(1 / ratio).limit_denominator(1000).as_integer_ratio()
        self.is_unchanged = self._up == self._down

    @cached_property
    def _mean(self) -> float:
        """Taking it out keeps a sensor's offset from ringing at the ends and rippling between the phases."""
        return math.fsum(block.sum(dtype=np.float64) for _, block in blocks(self._signal)) / len(self._signal)

    def __len__(self) -> int:
        return -(-len(self._signal) * self._up // self._down)

    def stretch(self, start: int, stop: int) -> np.ndarray:
        """The new samples from `start` up to `stop`: a view where the rate is unchanged."""
        if self.is_unchanged:
            return self._signal[start:stop]
        from scipy.signal import resample_poly  # slow to import, and most recordings do not need it

        # The two grids meet once a cycle of `down` old and `up` new samples, so the work is cut at whole cycles.
        up, down = self._up, self._down
        margin = math.ceil(_HALF_FILTER / min(up, down))
        first, last = max(start // up - margin, 0), -(-stop // up) + margin
        old = np.subtract(self._signal[first * down : last * down], self._mean, dtype=np.float64)
        return resample_poly(old, up, down)[start - first * up : stop - first * up] + self._mean
