"""How the order evidence and the network share a decision."""

from dataclasses import astuple, dataclass
from typing import Any, Self

import numpy as np

from dctn_ext.data.geometry import Geometry
from dctn_ext.models.orders.evidence import SUPPORT, Evidence
from dctn_ext.models.orders.speed import SPEED_ERROR
from dctn_ext.training.known import Nearness
from dctn_ext.training.orders.shafts import Shaft

# The features of a part are what these scores have above the level that noise reaches.
_NOISE = np.array([0.8, 0.9, 0.4])  # strength, plain, sidebands
# What holds before any training: a part's features make its fault more probable than none, from `SUPPORT` on.
PRIOR_WEIGHTS, PRIOR_BIAS = np.array([4.0, 2.0, 0.0]), -2.5
_SCATTER = np.array([0.3, 0.6, np.inf])  # how far a bearing's features stray from the range that training saw
_NEW_BEARING = 0.05  # the similarity to a known class at which a new bearing is as likely
_DOUBT = 0.02  # added to the network's probabilities, so that it cannot rule out the one class that the window is near
_HEALTHY_ODDS = (0.4, 3.0)  # the limits on how far its spectrum's nearness moves a new bearing's odds of being healthy
_TOUCHING = 0.01  # dB, added to a distance that divides
_FOREIGN = 4.0  # logits are divided by this for another machine, unless the orders support a fault


def order_features(evidence: Evidence) -> np.ndarray:
    """(N, 3 parts, 3), all 0 where there is nothing but noise."""
    return (np.stack([evidence.strength, evidence.plain, evidence.sidebands], -1) - _NOISE).clip(0)


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(-1, keepdims=True))
    return np.asarray(odds / odds.sum(-1, keepdims=True))


@dataclass(frozen=True, eq=False)
class OrderModel:
    """What training adds to the physics, for K classes of T types.

    Attributes:
        types: (K,) the number of each class's type.
        healthy: The number of the type that means no fault, if there is one.
        parts: (T, 3) whether each type is a fault of the inner race, the outer race and a rolling element.
        weights, biases: (T, 3, 3) and (T,), from `order_features` to the types' logits for a new bearing.
        least, most: (K, 3, 3) of each feature, among each class's training windows.
        shafts: The shaft behind each of the model's known spectra.
    """

    types: np.ndarray
    healthy: int | None
    parts: np.ndarray
    weights: np.ndarray
    biases: np.ndarray
    least: np.ndarray
    most: np.ndarray
    shafts: list[Shaft]

    @property
    def one_speed(self) -> bool:
        """Whether all training speeds are what could be stated for the same one."""
        speeds = [shaft.rpm for shaft in self.shafts]
        return max(speeds) <= min(speeds) * (1 + 2 * SPEED_ERROR)

    @property
    def one_geometry(self) -> bool:
        return len({shaft.geometry for shaft in self.shafts}) == 1

    def supported(self) -> tuple[np.ndarray, np.ndarray]:
        """(K, 3) twice: whether the orders supported each part's fault in some of a class's windows, and in all."""
        return self.most[..., 0] >= SUPPORT - _NOISE[0], self.least[..., 0] >= SUPPORT - _NOISE[0]

    def decide(
        self, network: np.ndarray, near: Nearness, evidence: Evidence, read: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The (N, K) probabilities of the classes, and the (N,) probability that the bearing is a known one.

        A known bearing has a known spectrum, and shows the fault orders that it showed in training. For such a one
        the `network`'s probabilities hold, and for a new one the orders decide the type.

        Args:
            read: (N,) whether the evidence was read at a speed that can be relied on.
        """
        features = order_features(evidence) * read[:, None, None]
        excess = (features[:, None] - features[:, None].clip(self.least, self.most)) / _SCATTER
        chosen = network + _DOUBT * (1 - network)
        similar, same = np.exp(-(excess**2).sum((2, 3))) * np.stack([near.similar, near.same])
        # A window that passes for two severities may as well be a new bearing, of either or of one between them.
        siblings = self.types[:, None] == self.types
        pull = (near.distances + _TOUCHING) ** -6
        rivals = ((same * pull) @ siblings / pull - same).clip(0, 1)
        similar, same = chosen * similar, chosen * same * (1 - rivals)
        new = _NEW_BEARING * (1 - similar.sum(1, keepdims=True)).clip(0)
        total = similar.sum(1, keepdims=True) + new

        logits = np.einsum("npf,tpf->nt", features, self.weights) + self.biases + self._healthy_shift(near.distances)
        foreign = ~near.alike & (evidence.strength.max(1) < SUPPORT)
        by_orders = softmax(logits * read[:, None] / np.where(foreign, _FOREIGN, 1)[:, None])
        # What is not a known bearing's goes to its type. The network's choice of severity is then a hint at most.
        of_type = (similar - same) @ siblings + new * by_orders[:, self.types]
        leaning = chosen * near.similar
        hint = (leaning / (leaning @ siblings) + 1 / siblings.sum(0)) / 2
        return (same + of_type * hint) / total, same.sum(1) / total[:, 0]

    def answers(self, probabilities: np.ndarray) -> np.ndarray:
        """For each row of (N, K), the most probable class of the most probable type."""
        of_types = probabilities @ (self.types[:, None] == self.types)
        best = self.types[of_types.argmax(1)]
        return np.asarray(np.where(self.types == best[:, None], probabilities, -1).argmax(1))

    def _healthy_shift(self, distances: np.ndarray) -> np.ndarray:
        """(N, T) to add to the logits: some faults show at no order, but they do change the spectrum."""
        shift = np.zeros((len(distances), len(self.biases)))
        if self.healthy is not None and len(self.biases) > 1:
            sound, apart = self.types == self.healthy, distances + _TOUCHING
            odds = (apart[:, ~sound].min(1) / apart[:, sound].min(1)) ** 4
            shift[:, self.healthy] = np.log(odds.clip(*_HEALTHY_ODDS))
        return shift

    def to_json(self) -> dict[str, Any]:
        distinct = {shaft: number for number, shaft in enumerate(dict.fromkeys(self.shafts))}
        return {name: getattr(self, name).tolist() for name in _ARRAYS} | {
            "healthy": self.healthy,
            "shafts": [{"rpm": shaft.rpm, "geometry": astuple(shaft.geometry)} for shaft in distinct],
            "shaft_numbers": [distinct[shaft] for shaft in self.shafts],
        }

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Self:
        distinct = [Shaft(each["rpm"], Geometry(*each["geometry"])) for each in document["shafts"]]
        arrays: dict[str, Any] = {name: np.array(document[name]) for name in _ARRAYS}
        return cls(healthy=document["healthy"], shafts=[distinct[n] for n in document["shaft_numbers"]], **arrays)


_ARRAYS = ("types", "parts", "weights", "biases", "least", "most")
