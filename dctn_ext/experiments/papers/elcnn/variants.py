"""Table 10: what a bias, an activation or two more layers do to the class activation map's spectrum."""

from itertools import product

import numpy as np

from dctn_ext.analysis.features import class_activation, spectral_correlation
from dctn_ext.analysis.spectra import spectrum
from dctn_ext.experiments.papers.elcnn import drawing
from dctn_ext.experiments.papers.elcnn.fits import network_of
from dctn_ext.experiments.papers.elcnn.published import CAM_CORRELATIONS
from dctn_ext.experiments.papers.elcnn.tasks import classes_of, task_of
from dctn_ext.experiments.papers.elcnn.trained import (
    SCALINGS,
    Probe,
    grouped_results,
    mean_accuracy,
    median,
    peer_jobs,
    probe_samples,
    require_windows,
)
from dctn_ext.experiments.papers.study import Run
from dctn_ext.models.elcnn_variants import VARIANTS


def compare_variants(run: Run) -> None:
    task = require_windows(task_of(run.dataset))
    groups = {
        (scaling, name): peer_jobs(run, task, name, scaling=scaling) for scaling, name in product(SCALINGS, VARIANTS)
    }
    samplings = {job.settings.sampling for jobs in groups.values() for job in jobs}
    samples = {sampling: probe_samples(task, sampling) for sampling in samplings}
    rows, first = [], dict[str, Probe]()
    for ((scaling, name), jobs), results in zip(groups.items(), grouped_results(run, groups.values()), strict=True):
        probes = [
            Probe(task, network_of(result, name), samples[job.settings.sampling])
            for job, result in zip(jobs, results, strict=True)
        ]
        first.setdefault(name, probes[0])
        accuracy = mean_accuracy(result["test"] for result in results)
        paper = CAM_CORRELATIONS.get(name) if scaling == "minmax" else None
        rows.append([name, scaling, accuracy, *_correlations(probes), paper])
    run.page.paragraph(
        "ELCNN-1 is ELCNN itself, here trained no longer than its variants. The correlation is that of the class "
        "activation map's spectrum with the input's, over all classes. The offset of a window scaled to 0 to 1 can "
        "put a whole map below zero; Eq. 6's ReLU then empties it, which leaves it out of that column."
    )
    header = [
        "network",
        "scaling",
        "test, random split (%)",
        "correlation before the ReLU",
        "after it",
        "emptied (%)",
        "paper",
    ]
    run.table("variants", header, rows, "The variants' accuracy, and their maps' correlation with the input")
    _draw(run, first)


def _activation(probe: Probe, label: str) -> tuple[np.ndarray, np.ndarray]:
    """A class's (N, T) windows, and their maps before the ReLU."""
    features = probe.features(label)
    return features.windows, class_activation(features, probe.network.head.weight[probe.number(label)].numpy())


def _correlations(probes: list[Probe]) -> list[float | None]:
    pairs = [_activation(probe, label) for probe in probes for label in classes_of(probe.task)]
    windows, maps = map(np.concatenate, zip(*pairs, strict=True))
    emptied = round(100 * float(np.mean(maps.max(-1) <= 0)), 1)
    return [*(median([spectral_correlation(each, windows)]) for each in (maps, maps.clip(0))), emptied]


def _draw(run: Run, probes: dict[str, Probe]) -> None:
    task, label = probes["ELCNN-1"].task, probes["ELCNN-1"].shown[0]
    caption = f"Spectra of each network's map before the ReLU, for a window of {label} scaled to 0 to 1"
    with run.page.figure(caption, height=8.5) as figure:
        for (whole, low), (name, probe) in zip(figure.subplots(len(probes), 2), probes.items(), strict=True):
            given, cam = (spectrum(each[0], task.fs) for each in _activation(probe, label))
            drawing.draw_over_input(whole, cam, given, name)
            band = drawing.LOW_BAND
            drawing.draw_over_input(low, cam.up_to(band), given.up_to(band), f"{name}, below {band:g} Hz")
            drawing.mark_fault(low, task, label)
        drawing.add_legend(low)
