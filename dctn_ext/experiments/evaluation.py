"""Measuring a model over all folds of a split, and over seeds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev

from dctn_ext.data import Dataset, make_folds, split_windows_at_random
from dctn_ext.experiments.holdout import default_window, share_right, train_and_measure


@dataclass(frozen=True)
class Run:
    """One fit, and how often each (true leaf, answered leaf) occurred among its held-out windows."""

    fold: str
    seed: int
    counts: Counter[tuple[str, str]]


@dataclass(frozen=True)
class Evaluation:
    """Figures over the held-out windows of all runs. Each is None where no window counts in it.

    Attributes:
        type_of: The type of each leaf.
        healthy: The type that means no fault, if there is one.
        by_time: The types that were split by time instead, and count in no accuracy.
    """

    split: str
    meaning: str
    type_of: dict[str, str]
    healthy: str | None
    by_time: tuple[str, ...]
    runs: list[Run]

    @property
    def counts(self) -> Counter[tuple[str, str]]:
        return sum((run.counts for run in self.runs), Counter())

    @property
    def accuracy(self) -> float | None:
        """The share of windows with the right type and severity."""
        return share_right(self._scored) if self._scored else None

    @property
    def type_accuracy(self) -> float | None:
        return share_right(self._scored, self.type_of.__getitem__) if self._scored else None

    @property
    def false_alarms(self) -> float | None:
        """The share of healthy windows that were called faulty."""
        healthy = {pair: n for pair, n in self.counts.items() if self.type_of[pair[0]] == self.healthy}
        alarms = sum(n for (_, answer), n in healthy.items() if self.type_of[answer] != self.healthy)
        return alarms / sum(healthy.values()) if healthy else None

    @property
    def confusion(self) -> dict[str, dict[str, int]]:
        """For each true leaf, how many of its windows got each answer."""
        counts = self.counts
        return {truth: {answer: counts[truth, answer] for answer in self.type_of} for truth in self.type_of}

    def by(self, field: str) -> dict[str, "Evaluation"]:
        """The evaluation of each ``fold`` or ``seed`` alone."""
        names = dict.fromkeys(getattr(run, field) for run in self.runs)
        return {
            str(name): replace(self, runs=[run for run in self.runs if getattr(run, field) == name]) for name in names
        }

    def spread(self, figure: str, field: str) -> dict[str, float] | None:
        """How a figure varies over ``fold`` or ``seed``; None unless there are two."""
        values = [value for part in self.by(field).values() if (value := getattr(part, figure)) is not None]
        if len(values) < 2:
            return None
        return {"mean": fmean(values), "std": stdev(values), "min": min(values), "max": max(values)}

    @property
    def _scored(self) -> Counter[tuple[str, str]]:
        return Counter({pair: n for pair, n in self.counts.items() if self.type_of[pair[0]] not in self.by_time})


def evaluate(
    dataset: Dataset,
    split: str,
    model: str = "dctn",
    *,
    window: int | None = None,
    seeds: Sequence[int] = (0,),
    verbose: bool = True,
) -> Evaluation:
    """Train and measure `model` for each seed on each fold of a split that `make_folds` knows, or of ``random``."""
    window = default_window(model, dataset.fs) if window is None else window
    if split == "random":
        folds = split_windows_at_random(dataset.examples, window, dataset.fs, seeds[0])
    else:
        folds = make_folds(dataset.examples, split)
    runs = []
    for fold in folds:
        for seed in seeds:
            outcome = train_and_measure(dataset, fold, model, window=window, seed=seed, verbose=verbose)
            runs.append(Run(fold.fold, seed, outcome.counts))
    type_of = {example.label: example.type for example in dataset.examples}
    return Evaluation(split, folds[0].meaning, type_of, dataset.healthy, folds[0].by_time, runs)
