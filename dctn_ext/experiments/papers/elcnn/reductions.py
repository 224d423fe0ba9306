"""Ways to reduce a window: pooling, which the paper rejects, and the envelopes that it compares S-GAP with."""

from itertools import product

import numpy as np

from dctn_ext.analysis.features import correlation, envelopes, pool, spectral_correlation
from dctn_ext.analysis.spectra import Spectrum, spectrum
from dctn_ext.experiments.papers.elcnn import drawing
from dctn_ext.experiments.papers.elcnn.published import ENVELOPE_LINES
from dctn_ext.experiments.papers.elcnn.tasks import classes_of, shown_classes, task_of
from dctn_ext.experiments.papers.elcnn.trained import (
    Probe,
    elcnn_probes,
    median,
    probe_samples,
    require_windows,
    samplings,
)
from dctn_ext.experiments.papers.study import Run

_POOLS = ("average", "maximum")
_POOL_SIZES = (2, 4)


def pooling(run: Run) -> None:
    task = require_windows(task_of(run.dataset))
    samples, fs, label = probe_samples(task, samplings(run, 1)[0]), task.fs, shown_classes(task)[0]
    windows = samples.windows[:, 0].double().numpy()
    window, size = windows[samples.labels.numpy() == list(classes_of(task)).index(label)][0], _POOL_SIZES[-1]
    with run.page.figure(f"A window of {label}, and its pools of {size} samples", height=5.4) as figure:
        cases = {"input": (window, fs)} | {f"{kind} pool": (pool(window, size, kind), fs / size) for kind in _POOLS}
        panels = figure.subplots(3, 3, sharey="col")
        for (wave, whole, kept), (name, (signal, rate)) in zip(panels, cases.items(), strict=True):
            drawing.draw_waveform(wave, signal, rate, name)
            drawing.draw_spectrum(whole, spectrum(signal, rate), "spectrum")
            drawing.draw_spectrum(kept, spectrum(signal, rate).up_to(fs / size / 2), "the band that a pool can hold")
            whole.set_xlim(0, fs / 2)
    given, rows = spectrum(windows, fs), []
    for kind, size in product(_POOLS, _POOL_SIZES):
        pooled = spectrum(pool(windows, size, kind), fs / size)
        held = given.amplitude[:, : len(pooled.hertz)]
        kept = median([100 * _power(pooled) / _power(given)], 1)
        low = median([_power(pooled, drawing.LOW_BAND) / _power(given, drawing.LOW_BAND)], 2)
        rows.append([kind, size, kept, low, median([correlation(pooled.amplitude, held)])])
    run.table(
        "pooling",
        ["pool", "size", "power kept (%)", f"power below {drawing.LOW_BAND:g} Hz, over the input's", "correlation"],
        rows,
        "Medians over all classes. The correlation is of the spectra, up to the pool's Nyquist frequency",
    )


def compare_envelopes(run: Run) -> None:
    probes = elcnn_probes(run)
    label, fs = probes[0].shown[-1], probes[0].task.fs
    run.page.paragraph("nS-GAP is the mean of the maps after n squarings, all of a network that was trained with one.")
    _draw_envelopes(run, probes[0], label)
    seeds, rows = [envelopes(probe.features(label)) for probe in probes], []
    for name in seeds[0]:
        # As shares of their mean, so that every window and seed has the same say in the strongest lines.
        spectra = [spectrum(each[name] / each[name].mean(-1, keepdims=True), fs) for each in seeds]
        alike = median(spectral_correlation(each[name], each["Hilbert"]) for each in seeds)
        low = median((100 * _power(each, drawing.LOW_BAND) / _power(each) for each in spectra), 1)
        paper = drawing.listed(ENVELOPE_LINES.get(label, {}).get(name, ()))
        rows.append([name, alike, low, drawing.strongest_lines(spectra), paper])
    header = ["envelope", "correlation with Hilbert's", f"power below {drawing.LOW_BAND:g} Hz (%)"]
    run.table("envelopes", [*header, "strongest lines (Hz)", "paper (Hz)"], rows, f"Spectra of {label}'s envelopes")


def _power(of: Spectrum, top: float = np.inf) -> np.ndarray:
    return (of.up_to(top).amplitude ** 2).sum(-1)


def _draw_envelopes(run: Run, probe: Probe, label: str) -> None:
    features, fs = probe.features(label).pick(0), probe.task.fs
    signals = {"input": features.windows} | {f"{name} envelope": each for name, each in envelopes(features).items()}
    with run.page.figure(f"Envelopes of a window of {label}", height=9.6) as figure:
        for (wave, whole, low), (name, signal) in zip(figure.subplots(len(signals), 3), signals.items(), strict=True):
            drawing.draw_waveform(wave, signal, fs, name)
            drawing.draw_spectrum(whole, spectrum(signal, fs), "spectrum")
            drawing.draw_spectrum(low, spectrum(signal, fs).up_to(drawing.LOW_BAND), f"below {drawing.LOW_BAND:g} Hz")
            drawing.mark_fault(low, probe.task, label)
        drawing.add_legend(low)
