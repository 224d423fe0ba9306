"""The paper's samples: windows of 4096 at equal intervals, 7:1:2 for training, validation and test."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dctn_ext.data import Dataset, Example
from dctn_ext.experiments.papers.elcnn.tasks import classes_of
from dctn_ext.experiments.papers.spacing import spaced_windows
from dctn_ext.ops.arguments import check_choice
from dctn_ext.ops.scaling import scale_windows

WINDOW = 4096
SPLITS = ("random", "time")
SIDES = {"training": (0, 7), "validation": (7, 8), "test": (8, 10)}  # from and to, in tenths


class Sampling(NamedTuple):
    """How the samples are taken.

    Attributes:
        split: ``"random"`` is the paper's: windows are dealt by `seed`, so the sides share most of their samples.
            ``"time"`` first cuts each recording at 70% and 80%, so they share none.
        windows: Of each class, on all sides together.
        scaling: As in `ELCNNClassifier`; the paper's is ``"minmax"``.
    """

    split: str = "random"
    seed: int = 0
    windows: int = 1500
    scaling: str = "minmax"


class Samples(NamedTuple):
    """(N, 1, 4096) scaled windows, class after class and each in the order of time, and their (N,) class numbers."""

    windows: Tensor
    labels: Tensor


def samples_of(dataset: Dataset, sampling: Sampling, side: str, every: int = 1) -> Samples:
    """One of the `SIDES`, or only each `every`-th window of its classes."""
    check_choice(sampling.split, "split", SPLITS)
    check_choice(side, "side", tuple(SIDES))
    first, last = (sampling.windows * tenths // 10 for tenths in SIDES[side])
    classes, rng = classes_of(dataset), np.random.default_rng(sampling.seed)
    count = len(range(first, last, every))
    windows = torch.empty(len(classes), count, WINDOW, dtype=torch.float32)
    for scaled, examples in zip(windows, classes.values(), strict=True):
        if sampling.split == "time":
            views = spaced_windows([_part(example, side) for example in examples], WINDOW, dataset.fs, last - first)
        else:
            views = spaced_windows(examples, WINDOW, dataset.fs, sampling.windows)
            views = [views[number] for number in np.sort(rng.permutation(sampling.windows)[first:last])]
        scaled.copy_(scale_windows(torch.from_numpy(np.array(views[::every], np.float64)), sampling.scaling))
    return Samples(windows.view(-1, 1, WINDOW), torch.arange(len(classes)).repeat_interleave(count))


def too_short(dataset: Dataset, split: str) -> str | None:
    """Why the split cannot be made, if some recording or some side of it holds no window."""
    for example in dataset.examples:
        parts = [_part(example, side) for side in SIDES] if split == "time" else [example]
        if (seconds := min(part.recording.duration for part in parts)) < (needed := WINDOW / dataset.fs):
            return (
                f"{example.recording.source} leaves the {split} split {seconds:.3g} s on one side, less than a window "
                f"of {needed:.3g} s"
            )
    return None


def _part(example: Example, side: str) -> Example:
    start, stop = (len(example.recording.signal) * tenths // 10 for tenths in SIDES[side])
    return replace(example, recording=example.recording.cut(stop)[0].cut(start)[1])
