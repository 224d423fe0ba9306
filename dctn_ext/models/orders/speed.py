"""The shaft's true speed, from its harmonics in a window and in the window's envelope."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from dctn_ext.models.orders.spectra import OrderSpectra

SPEED_ERROR = 0.025  # how far the stated speed may be off, as a share
SHAFT_HARMONICS = 12
LINE = 1.2  # the log prominence that noise exceeds at one point in 2000
_ONE_LINE, _SHARED = 0.8, 0.7  # the most that one line adds to a speed's score, and all that a fault could have made
_STATED = 0.15  # what a speed 1% from the stated one must gain
_BIAS = 0.004  # orders: how far its neighbours may shift a line, however strong it is
_HUM = (50.0, 60.0, 100.0, 120.0, 150.0, 180.0)  # Hz
_MAINS_DRIFT = 0.002


def log_prominence(prominences: Tensor) -> Tensor:
    """A dip is no evidence against anything, so the logarithm stops at the floor."""
    return prominences.clamp(min=1).log()


def shaft_lines(spectra: OrderSpectra, ratios: Tensor) -> Tensor:
    """(N, 2, R, H) log prominences of the harmonics of R multiples of the stated speed: in signal and envelope."""
    both = torch.stack([spectra.signal, spectra.envelopes[:, -1]], 1)
    at = ratios[:, None] * torch.arange(1, SHAFT_HARMONICS + 1, device=ratios.device) / spectra.step
    # A parabola through three points places a line between them, which the first harmonics need to tell a speed.
    nearest = at.round().long().clamp(min=1)
    before, here, after = (both[..., nearest + offset] for offset in (-1, 0, 1))
    off = at - nearest
    return log_prominence(here + off * (after - before) / 2 + off**2 * (after - 2 * here + before) / 2)


def speed_scores(lines: Tensor, ratios: Tensor, turns: float, hertz: float, fault_lines: Sequence[float]) -> Tensor:
    """(N, R) how well each speed explains the `shaft_lines`; where there are none, the stated speed does best.

    The strongest line near each harmonic votes for its own speed, the more narrowly the better it is placed. Mains
    hum in the signal has none. The harmonics near `fault_lines` share one: else a 6203's inner-race fault, with a line
    just under every whole order, would pass for the shaft.

    Args:
        turns, hertz: The shaft's turns in a window and in a second, by the stated speed.
        fault_lines: The orders at which a fault would make a line.
    """
    whole = torch.arange(1, SHAFT_HARMONICS + 1, device=ratios.device)
    peaks, at = lines.max(2)
    voted = ratios[at]
    spread = torch.hypot(1 / (peaks.exp() * turns), peaks.new_tensor(_BIAS)) / whole
    votes = (peaks - LINE).clamp(0, _ONE_LINE) * ((at > 0) & (at < len(ratios) - 1))
    hum = (voted[:, 0] * whole * hertz)[..., None] / ratios.new_tensor(_HUM) - 1
    votes[:, 0] *= (hum.abs() > _MAINS_DRIFT + spread[:, 0, :, None]).all(-1)
    shared = ((ratios.new_tensor(fault_lines)[:, None] / whole - 1).abs() < ratios[-1] - 1).any(0)
    total = (votes * shared).sum((1, 2), keepdim=True)
    votes = torch.where(shared, votes / (total / _SHARED).clamp(min=1), votes)
    misfit = ((ratios[:, None] - voted[:, :, None]) / spread[:, :, None]).clamp(-8, 8)
    score = (votes[:, :, None] * torch.exp(-(misfit**2) / 2)).sum((1, 3))
    error = (ratios - 1).abs()
    return (score - _STATED * error / 0.01).masked_fill(error > SPEED_ERROR, -math.inf)
