"""Training on one side of a split and measuring on the other."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dctn_ext.data import Dataset, Example, Split
from dctn_ext.data.labels import type_and_severity
from dctn_ext.training.estimators import ESTIMATORS
from dctn_ext.training.predictor import Predictor
from dctn_ext.training.windows import SHORTEST_WINDOW, Windows

_WINDOWS_PER_CLASS = 300


def share_right(counts: Counter[tuple[str, str]], node_of: Callable[[str], str] = str) -> float:
    """Of counted (true leaf, answered leaf) pairs, the share that agree: on the leaf, or on its `node_of`."""
    return sum(n for (truth, answer), n in counts.items() if node_of(truth) == node_of(answer)) / counts.total()


@dataclass(frozen=True)
class Outcome:
    """A trained model, and its most probable answers on the held-out windows.

    Attributes:
        counts: How often each (true leaf, answered leaf) occurred among them.
    """

    predictor: Predictor
    training_windows: int
    counts: Counter[tuple[str, str]]

    @property
    def accuracy(self) -> float:
        """The share of windows with the right type and severity."""
        return share_right(self.counts)

    @property
    def type_accuracy(self) -> float:
        """The share of windows whose answer has the right type."""
        return share_right(self.counts, lambda leaf: type_and_severity(self.predictor.tree.path(leaf))[0])

    @property
    def confusion(self) -> dict[str, dict[str, int]]:
        """For each true leaf, how many of its windows got each answer."""
        table: dict[str, dict[str, int]] = {leaf: {} for leaf in self.predictor.tree.leaves}
        for (truth, answer), count in self.counts.items():
            table[truth][answer] = count
        return table


def default_window(model: str, fs: float) -> int:
    """The papers' windows, in samples: 0.1 s for DCTN and 4096 for ELCNN."""
    return round(0.1 * fs) if model == "dctn" else 4096


def train_and_measure(
    dataset: Dataset,
    split: Split,
    model: str,
    *,
    window: int | None = None,
    seed: int = 0,
    verbose: bool = True,
    checkpoints: Path | None = None,
) -> Outcome:
    """Fit `model` (``dctn`` or ``elcnn``) on the training side of a split of `dataset`, at the data's lowest rate.

    The held-out side is cut into windows that overlap by half. It has no say in the fit.
    """
    fs = dataset.fs
    window = default_window(model, fs) if window is None else window
    if window < SHORTEST_WINDOW:
        raise ValueError(f"a window of {window} samples at {fs:g} Hz is too short; it needs at least {SHORTEST_WINDOW}")
    for example in split.held_out + split.training:
        if example.recording.duration < window / fs:
            raise ValueError(
                f"{example.recording.source}: the {split.name} split leaves {example.recording.duration:.3g} s on one "
                f"side, less than a window of {window / fs:.3g} s; record for longer, or choose a shorter --window"
            )
    held_out = [example.recording.windows(window, hop=window // 2, fs=fs) for example in split.held_out]
    windows, labels = _training_windows(split.training, window, fs)

    estimator = ESTIMATORS[model](dataset.tree, fs, random_state=seed, verbose=verbose)
    estimator.fit(windows, labels, checkpoints=checkpoints)
    counts = Counter(
        (example.label, answer)
        for example, part in zip(split.held_out, held_out, strict=True)
        for answer in estimator.predict(part).tolist()
    )
    return Outcome(replace(estimator.predictor_, channel=dataset.channel), len(windows), counts)


def _training_windows(examples: list[Example], window: int, fs: float) -> tuple[Windows, list[str]]:
    """Overlap evens out the classes: scarce ones overlap by up to 7/8, plentiful ones not at all."""
    seconds: dict[str, float] = {}
    for example in examples:
        seconds[example.label] = seconds.get(example.label, 0) + example.recording.duration
    parts, labels = [], []
    for example in examples:
        hop = int(np.clip(seconds[example.label] * fs / _WINDOWS_PER_CLASS, window // 8, window))
        parts.append(example.recording.windows(window, hop=hop, fs=fs))
        labels += [example.label] * len(parts[-1])
    return Windows(parts), labels
