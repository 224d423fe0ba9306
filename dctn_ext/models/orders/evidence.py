"""How strongly each window shows the harmonics and sidebands of each fault order."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import max_pool1d

from dctn_ext.models.orders.spectra import PADDING, OrderSpectra, line_shape, order_spectra
from dctn_ext.models.orders.speed import SHAFT_HARMONICS, SPEED_ERROR, log_prominence, shaft_lines, speed_scores

PARTS = ("inner", "outer", "ball")
HARMONICS = 4
SLIP = 0.012  # how far a fault order may lie from the geometry's, as a share
SUPPORT = 1.25  # the strength from which the orders support a fault
FEWEST_TURNS = 6  # in a window; with fewer, the lines of different faults run together
_SOUND_DEPTH = 0.04  # sound bearings modulate their noise this deeply at the fault orders, and up to thrice that
_LOWEST_STRAY = 1.5  # orders; below it the load's slow changes rule an envelope
_REACH = SPEED_ERROR + SLIP
_MOST_PENALTY = 0.5  # another shaft can pass for this one, so a clear fault counts even where the speed disagrees


@dataclass(frozen=True)
class Evidence:
    """For N windows and the three `PARTS`. A score is a mean log prominence: 0.5 for noise, 2.5 for a clear fault.

    Attributes:
        speed: (N,) the shaft's speed by its harmonics, as a multiple of the stated one.
        fundamental, harmonics: (N,) the log prominence of the line at that speed, and of its second best multiple.
        kurtosis: (N,) as in `OrderSpectra`.
        stray: (N, 2) the strength and the order of the strongest line that is at no whole order.
        plain: (N, 3) the score of each fault order's harmonics.
        strength: (N, 3) the same after lines at whole orders are taken out, and lowered where the first harmonic is
            weak or shallow, or stands alone.
        sidebands: (N, 3) the score of the lines beside them: a turn of the shaft away, or of the cage for a ball.
        depth: (N, 3) of the modulation at the first harmonic, as a share of the envelope's mean.
        order: (N, 3) where the harmonics were found, in orders of the refined speed.
        band: (N, 3) the centre in Hz of the band that shows them best; NaN for all bands together.
    """

    speed: np.ndarray
    fundamental: np.ndarray
    harmonics: np.ndarray
    kurtosis: np.ndarray
    stray: np.ndarray
    plain: np.ndarray
    strength: np.ndarray
    sidebands: np.ndarray
    depth: np.ndarray
    order: np.ndarray
    band: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Evidence"]) -> "Evidence":
        """The windows of all `parts`."""
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def take(self, rows: np.ndarray | slice) -> "Evidence":
        return Evidence(*(array[rows] for array in vars(self).values()))


def order_evidence(windows: Tensor, fs: float, rpm: float, orders: Mapping[str, float]) -> Evidence:
    """Read (N, T) raw windows at `fs` Hz for the `orders` of a `Geometry`, on a shaft that is said to turn at `rpm`."""
    turns = windows.shape[-1] / fs * rpm / 60
    top = max(SHAFT_HARMONICS, HARMONICS * max(orders[part] for part in PARTS))
    spectra = order_spectra(windows, turns, top * (1 + _REACH) + 2)
    side = math.ceil(_REACH * top / spectra.step)  # a step of the ratio moves the highest harmonic by a point
    ratios = 1 + _REACH * torch.linspace(-1, 1, 2 * side + 1, device=windows.device)

    at_shaft = shaft_lines(spectra, ratios)
    fit = speed_scores(at_shaft, ratios, turns, rpm / 60, _fault_lines(orders))
    best, rows = fit.argmax(-1), torch.arange(len(windows), device=windows.device)
    speed, at_speed = ratios[best], at_shaft[rows, :, best].amax(1)
    shaft = speed, at_speed[:, 0], at_speed.topk(2).values[:, 1]
    # Where the shaft's lines fix its speed, an order further from it than slip explains must be the stronger.
    slip = round(side * SLIP / _REACH)
    penalty = (fit.amax(-1)[:, None, None] - max_pool1d(fit[:, None], 2 * slip + 1, 1, slip)).clamp(max=_MOST_PENALTY)

    plain, clear = log_prominence(spectra.envelopes), log_prominence(_without_whole_orders(spectra, speed))
    deep = log_prominence(spectra.depths / _SOUND_DEPTH)
    first = round(_LOWEST_STRAY / spectra.step)
    stray, where = torch.minimum(clear, deep).amax(1)[:, first:].max(-1)
    stray = torch.stack([stray, (first + where) * spectra.step / speed], -1)
    centres = ratios.new_tensor([*spectra.bands * fs, math.nan])
    found = []
    for part in PARTS:
        comb = orders[part] * ratios[:, None] * torch.arange(1, HARMONICS + 1, device=windows.device)  # (R, H)
        points = (comb / spectra.step).round().long()
        plain_score, at = (plain[..., points].mean(-1) - penalty).flatten(1).max(-1)
        band, ratio = at // len(ratios), at % len(ratios)
        lines = clear[..., points.T]  # (N, B, H, R)
        limits = lines.mean(2), lines[:, :, 0], lines[:, :, 1:].amax(2), deep[..., points[:, 0]]
        strength = torch.stack(limits).amin(0)
        spacing = speed[:, None] * (orders["cage"] if part == "ball" else 1.0)
        beside = torch.cat([comb[ratio] - spacing, comb[ratio] + spacing], -1) / spectra.step
        sidebands = clear[rows, band].gather(-1, beside.round().long().abs()).mean(-1)
        scores = plain_score, (strength - penalty).amax((1, 2)), sidebands
        depth = spectra.depths[rows, band, points[ratio, 0]]
        found.append(torch.stack([*scores, depth, comb[ratio, 0] / speed, centres[band]]))
    return Evidence(
        *(each.double().cpu().numpy() for each in (*shaft, spectra.kurtosis, stray, *torch.stack(found, -1)))
    )


def _fault_lines(orders: Mapping[str, float]) -> list[float]:
    harmonics = [k * orders[part] for part in PARTS for k in range(1, HARMONICS + 1)]
    return harmonics + [k * orders["inner"] + turns for k in (1, 2) for turns in (-3, -2, -1, 1, 2, 3)]


def _without_whole_orders(spectra: OrderSpectra, speed: Tensor) -> Tensor:
    """The envelopes' prominences less what a line at the nearest whole order accounts for.

    Unbalance, misalignment, gears and motors all repeat with the shaft, and a bearing's faults do not.
    """
    prominences = spectra.envelopes
    points = prominences.shape[-1]
    orders = torch.arange(points, device=speed.device) * spectra.step / speed[:, None]  # (N, P)
    whole = orders.round()
    at = (whole * speed[:, None] / spectra.step).round().long()
    around = [(at + offset).clamp(0, points - 1)[:, None].expand_as(prominences) for offset in (-1, 0, 1)]
    peaks = torch.stack([prominences.gather(-1, each) for each in around]).amax(0)
    leeway = 0.5 / PADDING + 0.001 * whole * spectra.turns  # steps of the resolution: the speed is not exact or steady
    share = line_shape(((orders - whole).abs() * spectra.turns - leeway).relu())
    return prominences - (peaks - 1).relu() * share[:, None]
