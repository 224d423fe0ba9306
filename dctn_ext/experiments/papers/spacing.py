"""Windows at equal intervals, as both papers take their samples."""

from collections.abc import Sequence

import numpy as np

from dctn_ext.data import Example


def spaced_windows(examples: Sequence[Example], length: int, fs: float, count: int) -> list[np.ndarray]:
    """`count` read-only views of `length` samples at `fs` Hz, from the recordings' start to their end."""
    parts = [example.recording.windows(length, hop=1, fs=fs) for example in examples]
    firsts = np.cumsum([0, *map(len, parts)])
    starts = np.linspace(0, firsts[-1] - 1, count).round().astype(int)
    owners = np.searchsorted(firsts, starts, side="right") - 1
    return [parts[owner][start] for owner, start in zip(owners, starts - firsts[owners], strict=True)]
