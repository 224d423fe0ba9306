"""The trained networks and the test windows that the studies share."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from torch import Tensor

from dctn_ext.analysis.features import FeatureMaps, feature_maps
from dctn_ext.data import Dataset
from dctn_ext.experiments.papers.elcnn.fits import Peer, Training, fit_elcnn, fit_peer, network_of
from dctn_ext.experiments.papers.elcnn.grids import GRIDS
from dctn_ext.experiments.papers.elcnn.samples import SPLITS, Samples, Sampling, samples_of, too_short
from dctn_ext.experiments.papers.elcnn.tasks import classes_of, shown_classes, task_of
from dctn_ext.experiments.papers.study import Absent, Job, Result, Run
from dctn_ext.models.elcnn_variants import SGapNetwork

SCALINGS = ("minmax", "standard")
_PROBE_EVERY = 150  # one test window for so many of a class's windows: neighbours are nearly the same


class Probe(NamedTuple):
    """A trained network of a `task`, and some test windows of each class to look at it with."""

    task: Dataset
    network: SGapNetwork
    samples: Samples

    def number(self, label: str) -> int:
        return list(classes_of(self.task)).index(label)

    def windows(self, label: str) -> Tensor:
        return self.samples.windows[self.samples.labels == self.number(label)]

    def features(self, label: str) -> FeatureMaps:
        return feature_maps(self.network, self.windows(label))

    @property
    def shown(self) -> list[str]:
        return shown_classes(self.task)


def samplings(run: Run, repeats: int, split: str = "random", scaling: str = "minmax") -> list[Sampling]:
    return [Sampling(split, seed, GRIDS[run.grid].windows, scaling) for seed in run.seeds(repeats)]


def possible_splits(run: Run, task: Dataset) -> list[str]:
    """The splits that the recordings are long enough for. The page gets a note on the other."""
    require_windows(task)
    if reason := too_short(task, "time"):
        run.page.note(f"There is no time split: {reason}.")
        return ["random"]
    return list(SPLITS)


def require_windows(task: Dataset) -> Dataset:
    if reason := too_short(task, "random"):
        raise Absent(reason)
    return task


def elcnn_jobs(run: Run, task: Dataset, split: str = "random", scaling: str = "minmax") -> list[Job]:
    grid = GRIDS[run.grid]
    return [Job(fit_elcnn, task, Training(each, grid.epochs)) for each in samplings(run, grid.repeats, split, scaling)]


def peer_jobs(run: Run, task: Dataset, name: str, split: str = "random", scaling: str = "minmax") -> list[Job]:
    grid = GRIDS[run.grid]
    seeded = samplings(run, grid.peer_repeats, split, scaling)
    return [Job(fit_peer, task, Peer(name, each, grid.peer_steps)) for each in seeded]


def grouped_results(run: Run, groups: Iterable[Sequence[Job]]) -> list[list[Result]]:
    """The results of each group of jobs, all run at once so that no worker waits."""
    groups = list(groups)
    results = iter(run.results([job for jobs in groups for job in jobs]))
    return [[next(results) for _ in jobs] for jobs in groups]


def probe_samples(task: Dataset, sampling: Sampling) -> Samples:
    return samples_of(task, sampling, "test", every=max(1, sampling.windows // _PROBE_EVERY))


def elcnn_probes(run: Run, repeats: int | None = None) -> list[Probe]:
    """ELCNN under the paper's split, for the grid's seeds or the first `repeats` of them."""
    task = require_windows(task_of(run.dataset))
    jobs = elcnn_jobs(run, task)[:repeats]
    return [
        Probe(task, network_of(result), probe_samples(task, job.settings.sampling))
        for job, result in zip(jobs, run.results(jobs), strict=True)
    ]


def mean_accuracy(percentages: Iterable[float | np.ndarray]) -> float:
    """Rounded down to two decimals, so that 100 means no error."""
    return math.floor(round(100 * fmean(map(float, percentages)), 6)) / 100


def median(values: Iterable[np.ndarray | float], digits: int = 3) -> float | None:
    """Of all the numbers in `values` but NaN; None if there are no others."""
    numbers = np.concatenate([np.ravel(each) for each in values])
    numbers = numbers[~np.isnan(numbers)]
    return round(float(np.median(numbers)), digits) if len(numbers) else None
