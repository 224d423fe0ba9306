"""From the probabilities of a recording's windows to one answer, step by step down the tree."""

from dataclasses import dataclass

import numpy as np

from dctn_ext.data import Recording
from dctn_ext.data.labels import type_and_severity
from dctn_ext.ops import FaultTree
from dctn_ext.training.predictor import Predictor


@dataclass(frozen=True)
class Step:
    """A node on the way to the answer, and its probability given the node above."""

    node: str
    probability: float


@dataclass(frozen=True)
class Diagnosis:
    """The leaf that is most probable on average over a recording's windows.

    Attributes:
        severity: None where the class has none, as a healthy bearing.
        confidence: That leaf's mean probability, which is the product of the steps'. It compares the model's own
            classes and is not calibrated: a recording unlike any of them can still score high.
        steps: From the root down.
        probabilities: The mean probability of every leaf.
        windows: How many windows were averaged.
    """

    type: str
    severity: str | None
    confidence: float
    steps: list[Step]
    probabilities: dict[str, float]
    windows: int


def diagnose(predictor: Predictor, recording: Recording) -> Diagnosis:
    """Resample `recording` to the model's rate, and judge it by all its whole windows."""
    blocks = recording.window_blocks(predictor.window, fs=model_rate(predictor))
    return summarise(predictor.tree, np.concatenate([predictor.probabilities(windows) for windows in blocks]))


def model_rate(predictor: Predictor) -> float:
    """The rate that recordings must be brought to."""
    if predictor.fs is None:
        raise ValueError(
            "the model was fitted without fs, so recordings cannot be resampled for it; "
            "add its rate in Python with load_model(PATH).set_params(fs=HZ).save(PATH)"
        )
    return predictor.fs


def summarise(tree: FaultTree, probabilities: np.ndarray) -> Diagnosis:
    """The diagnosis from the (N, K) leaf probabilities of N windows."""
    mean = dict(zip(tree.leaves, probabilities.mean(0).tolist(), strict=True))
    best = max(mean, key=mean.__getitem__)
    path = tree.path(best)
    reach = [sum(mean[leaf] for leaf in mean if tree.path(leaf)[:n] == path[:n]) for n in range(len(path) + 1)]
    steps = [Step(node, reach[depth + 1] / reach[depth]) for depth, node in enumerate(path)]
    return Diagnosis(*type_and_severity(path), mean[best], steps, mean, len(probabilities))
