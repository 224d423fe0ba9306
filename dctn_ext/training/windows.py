"""Checking raw windows and feeding them to a device."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

SHORTEST_WINDOW = 64  # samples; fewer hold too little of a spectrum for either model
_CHUNK = 32  # windows at a time: overlapping views are never copied whole, and DCTN's activations stay in cache


def checked_windows(windows: ArrayLike, length: int | None = None) -> np.ndarray:
    """`windows` as an (N, T) array of real numbers, with T equal to `length` if that is given. A view is not copied."""
    if isinstance(windows, Tensor):
        windows = windows.detach().to("cpu", torch.promote_types(windows.dtype, torch.float32))
    array = np.asarray(windows)
    if array.dtype.kind not in "iuf":
        raise ValueError(f"windows must be a dense array of real numbers, not {array.dtype}")
    if array.ndim != 2:
        raise ValueError(
            f"windows must have shape (N, T), a row for each window, not {array.shape}; "
            "Recording.windows cuts a signal into them"
        )
    if length is not None and array.shape[1] != length:
        raise ValueError(f"windows have {array.shape[1]} samples, but the model was fitted on windows of {length}")
    if array.shape[1] < SHORTEST_WINDOW:
        raise ValueError(f"windows must have at least {SHORTEST_WINDOW} samples, not {array.shape[1]}")
    low, high = array.min(1), array.max(1)
    if (bad := np.flatnonzero(~np.isfinite(low) | ~np.isfinite(high))).size:
        raise ValueError(f"window {bad[0]} holds NaN or infinite samples; drop it or repair the recording")
    if (flat := np.flatnonzero(low == high)).size:
        raise ValueError(f"window {flat[0]} is constant and holds no vibration; drop it")
    return array


def chunks(windows: np.ndarray, device: torch.device) -> Iterator[Tensor]:
    """Float64 copies of a few windows at a time."""
    for start in range(0, len(windows), _CHUNK):
        yield torch.from_numpy(np.array(windows[start : start + _CHUNK], np.float64, order="C")).to(device)
