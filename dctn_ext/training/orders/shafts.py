"""The speed and the bearing behind each window, and the evidence that they let one read from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike

from dctn_ext.data.geometry import Geometry, as_geometry
from dctn_ext.models.orders.evidence import FEWEST_TURNS, PARTS, Evidence, order_evidence
from dctn_ext.training.windows import Windows

Geometries = Geometry | str | Sequence[Geometry | str]

_AT_ONCE = 1 << 19  # samples
_HIGHEST_LINE = 1 / 6  # of the sampling rate: an envelope must hold a fault's second harmonic


@dataclass(frozen=True)
class Shaft:
    """A shaft's stated speed, and the bearing that it turns in."""

    rpm: float
    geometry: Geometry

    def __post_init__(self) -> None:
        if not 0 < self.rpm < math.inf:
            raise ValueError(f"rpm must be a positive speed in turns a minute, not {self.rpm!r}")

    def obstacle(self, samples: int, fs: float) -> str | None:
        """Why the fault orders cannot be read from so many samples at `fs` Hz, if they cannot."""
        hertz = self.rpm / 60
        if samples / fs * hertz < FEWEST_TURNS:
            return (
                f"at {self.rpm:g} rpm the fault orders need {FEWEST_TURNS / hertz:.3g} s, for {FEWEST_TURNS} turns of "
                f"the shaft, and a window has {samples / fs:.3g} s"
            )
        if (highest := hertz * max(self.geometry.orders[part] for part in PARTS)) > _HIGHEST_LINE * fs:
            return (
                f"at {self.rpm:g} rpm a fault strikes at up to {highest:.0f} Hz, which needs a sampling rate of "
                f"{highest / _HIGHEST_LINE:.0f} Hz, not {fs:g}"
            )
        return None


def shafts_of(rpm: ArrayLike, geometry: Geometries, count: int) -> list[Shaft]:
    """A shaft for each of `count` windows, from one speed and geometry for all, or one for each."""
    speeds, bearings = np.asarray(rpm, float), np.asarray(geometry, object)
    for name, values in (("rpm", speeds), ("geometry", bearings)):
        if values.shape not in ((), (count,)):
            raise ValueError(f"{name} must be one value, or one for each of the {count} windows, not {values.shape}")
    pairs = list(zip(np.broadcast_to(speeds, count).tolist(), np.broadcast_to(bearings, count), strict=True))
    shafts = {pair: Shaft(pair[0], as_geometry(pair[1])) for pair in set(pairs)}
    return [shafts[pair] for pair in pairs]


def read_orders(windows: Windows, fs: float, shafts: Sequence[Shaft], device: torch.device) -> Evidence:
    """The evidence in each window, at its own shaft's orders."""
    for shaft in dict.fromkeys(shafts):
        if obstacle := shaft.obstacle(windows.length, fs):
            raise ValueError(obstacle)
    parts, order = [], []
    for rows, chunk in windows.chunks(max(1, _AT_ONCE // windows.length), device):
        for shaft in dict.fromkeys(shafts[rows]):
            own = [row for row, each in enumerate(shafts[rows]) if each == shaft]
            parts.append(order_evidence(chunk[own], fs, shaft.rpm, shaft.geometry.orders))
            order += [rows.start + row for row in own]
    return Evidence.joined(parts).take(np.argsort(order))
