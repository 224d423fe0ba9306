"""A fitted model, free of scikit-learn."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from dctn_ext.models import Pipeline
from dctn_ext.ops import FaultTree
from dctn_ext.training.runtime import repeatable_convolutions
from dctn_ext.training.windows import checked_windows, chunks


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

    def probabilities(self, windows: ArrayLike) -> np.ndarray:
        """(N, T) raw windows to (N, K) probabilities of the leaves, in the tree's order."""
        array = checked_windows(windows, self.window)
        device = next(self.pipeline.parameters()).device
        with torch.no_grad(), repeatable_convolutions():
            parts = [self.pipeline(chunk) for chunk in chunks(array, device)]
        if not parts:
            return np.empty((0, len(self.tree)))
        # Normalised again in float64, where scikit-learn's metrics check that rows sum to one.
        probabilities = torch.cat(parts).cpu().double().softmax(-1).numpy()
        if not np.isfinite(probabilities).all():
            raise ValueError("the windows' values overflow the model; fit it with scaling='standard'")
        return probabilities
