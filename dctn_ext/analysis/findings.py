"""What the order evidence of a recording's windows amounts to, in figures and in sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np

from dctn_ext.models.orders.evidence import PARTS, SLIP, SUPPORT, Evidence
from dctn_ext.models.orders.speed import LINE
from dctn_ext.training.orders.model import OrderModel
from dctn_ext.training.orders.shafts import Shaft

PART_NAMES = {"inner": "inner race", "outer": "outer race", "ball": "rolling element"}
_LEADING = 0.75  # of the strongest part's strength; one fault leaves weaker lines at the other parts' orders too
_PLAIN_FAULT = 1.6  # the score from which lines that are discounted stand against "no fault"
_DEEP = 0.2  # and the depth of modulation
_STRAY = 1.9  # the same for a single line, which has the whole spectrum's chances to arise
_STRONGER = 0.8  # how much a line must exceed a fault's strength to cast doubt on it
_IMPULSIVE = 5.0  # kurtosis
_AT_TIMES = 0.1  # the share of the windows from which a fault that comes and goes is reported


@dataclass(frozen=True)
class PartFinding:
    """The medians of one part's `Evidence` over the windows.

    Attributes:
        found: Whether the orders support a fault of this part.
        expected: Its order by the geometry; `order` is where its best lines are.
        share: Of the windows, those in which `strength` reaches `SUPPORT`.
        band: In Hz; None for all bands together.
    """

    found: bool
    expected: float
    order: float
    strength: float
    sidebands: float
    depth: float
    share: float
    band: float | None


@dataclass(frozen=True, eq=False)
class Finding:
    """What the fault orders say of a recording.

    Attributes:
        rpm: The speed by the shaft's harmonics, if `speed_found`, and otherwise the stated one.
        doubts: Why the bearing cannot be called sound, though no part is found.
        notes: Those, and the limits of this reading, as sentences.
        strengths: (N, 3) of each window and part.
    """

    rpm: float
    speed_found: bool
    parts: dict[str, PartFinding]
    doubts: list[str]
    notes: list[str]
    strengths: np.ndarray = field(repr=False)

    @property
    def found(self) -> list[str]:
        """The parts whose fault the orders support, the strongest first."""
        return sorted((name for name in PARTS if self.parts[name].found), key=lambda name: -self.parts[name].strength)

    def to_json(self) -> dict[str, Any]:
        return {"rpm": self.rpm, "speed_found": self.speed_found} | {k: vars(part) for k, part in self.parts.items()}


def find_faults(evidence: Evidence, shaft: Shaft) -> Finding:
    """Sum up the `evidence` that was read from a recording's windows for this `shaft`."""
    strength, sidebands, depth = (
        np.median(each, 0) for each in (evidence.strength, evidence.sidebands, evidence.depth)
    )
    shares, clearest = (evidence.strength >= SUPPORT).mean(0), evidence.plain.argmax(0)
    parts = {
        name: PartFinding(
            found=bool(strength[i] >= max(SUPPORT, _LEADING * strength.max())),
            expected=shaft.geometry.orders[name],
            order=float(np.median(evidence.order[:, i])),
            strength=float(strength[i]),
            sidebands=float(sidebands[i]),
            depth=float(depth[i]),
            share=float(shares[i]),
            band=None if np.isnan(band := evidence.band[clearest[i], i]) else float(band),
        )
        for i, name in enumerate(PARTS)
    }
    found = [name for name in PARTS if parts[name].found]
    doubts = [] if found else _doubts(evidence, parts)
    notes = doubts + _blind_spots(shaft.geometry.orders, found)
    if found:  # at a wrong speed, one fault's sidebands can fall on another's order
        notes += _stray_line(evidence, strength.max() + _STRONGER, [parts[name].order for name in found])
    if not (speed_found := bool(np.median(evidence.harmonics) > LINE)) and not found:
        notes.append(f"No harmonics of the shaft were found near {shaft.rpm:g} rpm; check the speed.")
    rpm = shaft.rpm * float(np.median(evidence.speed)) if speed_found else shaft.rpm
    return Finding(rpm, speed_found, parts, doubts, notes, evidence.strength)


def training_doubts(classes: Sequence[str], orders: OrderModel) -> list[str]:
    """Where the training data's orders belie its labels, which the network learns to 100% all the same."""
    (at_times, always), named = orders.supported(), orders.parts[orders.types]
    bound = named.any(1) | (orders.types == orders.healthy)  # a type of no part may show any order
    shows_its_own = (at_times & named).any(1)
    doubts = [
        f"{name} shows the {PART_NAMES[PARTS[shown.argmax()]]}'s order; check its label, speed and geometry."
        for name, shown, wrong in zip(classes, always, bound & ~shows_its_own & always.any(1), strict=True)
        if wrong
    ]
    if not doubts and named.any() and not shows_its_own.any():
        return ["No fault shows its own order, so the orders may say nothing here; check the speed and the geometry."]
    return doubts


def _doubts(evidence: Evidence, parts: dict[str, PartFinding]) -> list[str]:
    doubts, windows = [], len(evidence.speed)
    for (name, part), plain in zip(parts.items(), np.median(evidence.plain, 0), strict=True):
        if part.share >= max(_AT_TIMES, 2 / windows):
            doubts.append(f"The {PART_NAMES[name]}'s order shows in {part.share:.0%} of the {windows} windows.")
        elif plain >= _PLAIN_FAULT and part.depth >= _DEEP and _is_whole(part.order):
            doubts.append(
                f"Strong lines at order {part.order:.2f} may be the {PART_NAMES[name]}'s ({part.expected:.3f}) or a "
                "harmonic of the shaft: they cannot be told apart here."
            )
    doubts = doubts or _stray_line(evidence, _STRAY)
    if not doubts and (kurtosis := np.median(evidence.kurtosis)) >= _IMPULSIVE:
        doubts.append(f"There are impacts (kurtosis {kurtosis:.0f}, against 3 for noise), but at no fault order.")
    return doubts


def _stray_line(evidence: Evidence, least: float, explained: Sequence[float] = ()) -> list[str]:
    """A sentence on the typical window's strongest line, if it reaches `least` and is no multiple of these orders."""
    strength, order = evidence.stray[np.argsort(evidence.stray[:, 0])[len(evidence.stray) // 2]]
    if strength < least or any(_is_whole(order / each) for each in explained):
        return []
    return [
        f"A strong line at order {order:.2f} belongs neither to the shaft nor to a fault that was found; "
        "check the speed and the geometry, and the machine's other bearings."
    ]


def _blind_spots(orders: dict[str, float], found: list[str]) -> list[str]:
    """What this geometry leaves open, whatever the recording holds."""
    notes = [
        f"The {PART_NAMES[name]}'s order, {orders[name]:.3f}, is within slip of the whole order {round(orders[name])}. "
        "Lines there are put down to the shaft, so such a fault can be missed."
        for name in PARTS
        if _is_whole(orders[name]) and not found
    ]
    return notes + [
        f"The orders of the {PART_NAMES[one]} and the {PART_NAMES[other]} are within slip of each other."
        for one, other in combinations(found, 2)
        if abs(orders[one] / orders[other] - 1) <= 2 * SLIP
    ]


def _is_whole(order: float) -> bool:
    return abs(round(order) / order - 1) <= SLIP
