"""A fitted model, free of scikit-learn."""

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
        device = next(self.pipeline.parameters()).device
        with torch.no_grad(), repeatable(device):
            log_probabilities = torch.empty(len(checked), len(self.tree), dtype=torch.float64, device=device)
            for rows, chunk in checked.chunks(self.pipeline.at_once(self.window), device):
                log_probabilities[rows] = self.pipeline(chunk)
            # Normalised again in float64, where scikit-learn's metrics check that rows sum to one.
            probabilities = log_probabilities.softmax(-1).cpu().numpy()
        if not np.isfinite(probabilities).all():
            checked.refuse_unfit()
            raise ValueError("the windows' values overflow the model; fit it with scaling='standard'")
        return probabilities
