"""A rolling bearing's dimensions and the fault orders that follow from them."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Geometry:
    """The number of rolling elements, both diameters in one unit, and the contact angle in degrees."""

    elements: int
    element_diameter: float
    pitch_diameter: float
    contact_angle: float = 0.0

    @property
    def orders(self) -> dict[str, float]:
        """Impacts per turn of the shaft for a fault on each part, and the cage's turns, with a fixed outer ring.

        A fault on a ball strikes both races, so its order is twice the spin's.
        """
        ratio = self.element_diameter / self.pitch_diameter * math.cos(math.radians(self.contact_angle))
        cage = (1 - ratio) / 2
        return {
            "inner": self.elements * (1 - cage),
            "outer": self.elements * cage,
            "ball": self.pitch_diameter / self.element_diameter * (1 - ratio**2),
            "cage": cage,
        }

    @classmethod
    def from_orders(cls, inner: float, outer: float, ball: float) -> "Geometry":
        """The bearing that has these `orders`, with diameters in units of the element's."""
        ratio = (inner - outer) / (inner + outer)
        pitch = ball / (1 - ratio**2)
        return cls(round(inner + outer), 1.0, pitch, math.degrees(math.acos(min(ratio * pitch, 1))))


SKF_6205 = Geometry(elements=9, element_diameter=7.94, pitch_diameter=39.04)
SKF_6203 = Geometry(elements=8, element_diameter=6.746, pitch_diameter=28.499)
