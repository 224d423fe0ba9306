"""A fitted model, free of scikit-learn."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from dctn_ext.models import Pipeline
from dctn_ext.ops import FaultTree
from dctn_ext.training.runtime import repeatable
from dctn_ext.training.windows import WindowsLike, as_windows


@dataclass(frozen=True)
class Predictor:
    """A trained pipeline and what it expects of its input: the content of a model file.

    Attributes:
        pipeline: In evaluation mode, on the device where it predicts.
        labels: Each leaf's label as `fit` got it, in the tree's order. A leaf's name is ``str(label)``.
        window: The window's length in samples.
        fs: The sampling rate in Hz, if it is known.
        channel: The name of the channel it was trained on, if it had one.
        recipe: How it was trained. Predictions do not depend on this.
    """

    pipeline: Pipeline
    labels: list[Any]
    window: int
    fs: float | None = None
    channel: str | None = None
    recipe: dict[str, Any] = field(default_factory=dict)

    @property
    def tree(self) -> FaultTree:
        return self.pipeline.tree

    def probabilities(self, windows: WindowsLike) -> np.ndarray:
        """(N, T) raw windows to (N, K) probabilities of the leaves, in the tree's order."""
        checked = as_windows(windows, self.window)
        device = self.pipeline.device
        probabilities = np.empty((len(checked), len(self.tree)))
        with torch.no_grad(), repeatable(device):
            for rows, chunk in checked.chunks(self.pipeline.at_once(self.window), device):
                probabilities[rows] = self.pipeline(chunk).cpu().numpy()
        totals = np.exp(probabilities, out=probabilities).sum(1, keepdims=True)
        if not math.isfinite(totals.sum()):
            checked.refuse_unfit()
            raise ValueError("the windows' values overflow the model; fit it with scaling='standard'")
        # Normalised again in float64, where scikit-learn's metrics check that rows sum to one.
        return probabilities / totals
