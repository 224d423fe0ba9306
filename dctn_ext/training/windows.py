"""Checking raw windows and feeding them to a device, without copying those that are views of a recording."""

from collections.abc import Iterable, Iterator
from types import SimpleNamespace

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

SHORTEST_WINDOW = 64  # samples; fewer hold too little of a spectrum for either model
_GPU_FACTOR = 16  # a GPU wants that many times the windows that fit a CPU's cache
_NATIVE = np.dtype(np.float32), np.dtype(np.float64)


class Windows:
    """(N, T) raw windows in several parts, as from several recordings. The estimators take it in place of an array.

    Concatenating overlapping views would copy each sample many times. This keeps them as they are.
    """

    def __init__(self, parts: Iterable[ArrayLike]) -> None:
        self.parts = [_checked(part) for part in parts]
        if len(lengths := {part.shape[1] for part in self.parts}) != 1:
            raise ValueError(f"windows must all have one length, not {sorted(lengths)}")
        self.length: int = lengths.pop()

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def chunks(self, count: int, device: torch.device) -> Iterator[tuple[slice, Tensor]]:
        """The numbers and samples of `count` windows at a time, or more for a GPU. They must not be written to."""
        count *= _GPU_FACTOR if device.type == "cuda" else 1
        first = 0
        for part in self.parts:
            for start in range(0, len(part), count):
                some = part[start : start + count]
                yield slice(first, first + len(some)), _as_tensor(some).to(device)
                first += len(some)

    def take(self, rows: np.ndarray) -> list[np.ndarray]:
        """Views of the windows with those numbers, in that order."""
        starts = np.cumsum([0, *map(len, self.parts)])
        parts = np.searchsorted(starts, rows, "right") - 1
        return [self.parts[part][row - starts[part]] for part, row in zip(parts, rows, strict=True)]

    def refuse_unfit(self) -> None:
        """Raise for the first window that is constant or not finite.

        The pipelines turn those into NaN as they scale them, so this pass is needed only to say what was wrong.
        """
        first = 0
        for part in self.parts:
            low, high = part.min(1), part.max(1)
            if (bad := first + np.flatnonzero(~np.isfinite(low) | ~np.isfinite(high))).size:
                raise ValueError(f"window {bad[0]} holds NaN or infinite samples; drop it or repair the recording")
            if (flat := first + np.flatnonzero(low == high)).size:
                raise ValueError(f"window {flat[0]} is constant and holds no vibration; drop it")
            first += len(part)


WindowsLike = ArrayLike | Windows


def as_windows(windows: WindowsLike, length: int | None = None) -> Windows:
    """`windows` with their type and shape checked, and T equal to `length` if that is given."""
    found = windows if isinstance(windows, Windows) else Windows([windows])
    if length is not None and found.length != length:
        raise ValueError(f"windows have {found.length} samples, but the model was fitted on windows of {length}")
    if found.length < SHORTEST_WINDOW:
        raise ValueError(f"windows must have at least {SHORTEST_WINDOW} samples, not {found.length}")
    return found


def _checked(windows: ArrayLike) -> np.ndarray:
    if isinstance(windows, Tensor):
        windows = windows.detach().to("cpu", torch.promote_types(windows.dtype, torch.float32))
    array = np.asarray(windows)
    if array.dtype == object and array.ndim == 2:  # as from a table whose column of labels was sliced off
        array = array.astype(np.float64)
    if array.dtype.kind not in "iuf":
        found = "a sparse matrix" if hasattr(windows, "nnz") else array.dtype
        raise ValueError(f"windows must be a dense array of real numbers, not {found}")
    if array.ndim != 2:
        raise ValueError(
            f"windows must have shape (N, T), a row for each window, not {array.shape}; "
            "Recording.windows cuts a signal into them"
        )
    return array


def _as_tensor(windows: np.ndarray) -> Tensor:
    """The same memory where torch can read it; otherwise a copy in the narrower float type that loses nothing."""
    if (
        windows.dtype not in _NATIVE
        or not windows.flags.aligned
        or any(s < 0 or s % windows.itemsize for s in windows.strides)
    ):
        return torch.from_numpy(np.array(windows, _NATIVE[not np.can_cast(windows.dtype, np.float32)], order="C"))
    if windows.flags.writeable:
        return torch.from_numpy(windows)
    # Torch has no read-only tensors, and warns of such an array. An alias without the flag keeps its owner alive.
    interface = windows.__array_interface__
    interface["data"] = interface["data"][0], False
    return torch.from_numpy(np.asarray(SimpleNamespace(__array_interface__=interface, owner=windows)))
