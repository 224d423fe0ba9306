"""Windows at equal intervals, as both papers take their samples."""

from collections.abc import Sequence

import numpy as np

from dctn_ext.data import Example
from dctn_ext.training.windows import Windows


def spaced_windows(examples: Sequence[Example], length: int, fs: float, count: int) -> list[np.ndarray]:
    """`count` read-only views of `length` samples at `fs` Hz, from the recordings' start to their end."""
    windows = Windows(example.recording.windows(length, hop=1, fs=fs) for example in examples)
    return windows.take(np.linspace(0, len(windows) - 1, count).round().astype(int))
