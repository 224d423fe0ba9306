"""Marks that a faulty sensor or recorder leaves on a signal."""

import numpy as np

from dctn_ext.data.blocks import blocks

_FEWEST_CLIPPED = 5  # samples at one extreme


def extremes(signal: np.ndarray) -> tuple[float, float]:
    """The lowest and the highest sample."""
    lows, highs = zip(*((block.min(), block.max()) for _, block in blocks(signal)), strict=True)
    return float(min(lows)), float(max(highs))


def clipped_share(signal: np.ndarray) -> float:
    """The share of samples that pile up at the lowest or the highest value.

    A coarse converter also repeats its extremes, but less often than the values just inside them.
    """
    low, high = extremes(signal)
    clipped = 0
    for rail in {low, high}:
        at_rail = sum(int(np.count_nonzero(block == rail)) for _, block in blocks(signal))
        if at_rail >= _FEWEST_CLIPPED:
            step = min(abs(block - rail).min(where=block != rail, initial=high - low) for _, block in blocks(signal))
            reach = max(1.5 * step, 0.01 * (high - low))
            near = sum(np.count_nonzero(abs(block - rail) <= reach) for _, block in blocks(signal)) - at_rail
            clipped += at_rail if at_rail > near else 0
    return float(clipped / len(signal))


def clipping_advice(share: float) -> str:
    return f"{100 * share:.2g}% of the samples are clipped; record with a wider range"


def dead_stretch(signal: np.ndarray, length: int) -> tuple[int, int] | None:
    """The first and last index of the first run of at least `length` equal samples."""
    open_since: list[int] = []  # the start of a run that has reached the end of the block before
    for start, block in blocks(signal):
        reach = signal[start : start + len(block) + 1]
        repeats = np.concatenate([[bool(open_since)], reach[1:] == reach[:-1], [False] * (len(reach) == len(block))])
        edges = np.concatenate([open_since, start + np.flatnonzero(repeats[1:] != repeats[:-1])]).astype(np.int64)
        open_since = [int(edges[-1])] if len(edges) % 2 else []
        runs = edges[: len(edges) - len(open_since)].reshape(-1, 2)
        for first, last in runs[runs[:, 1] - runs[:, 0] + 1 >= length]:
            return int(first), int(last)
    return None
