"""The convolution's and S-GAP's outputs as waveforms and spectra, and their correlations with the input."""

from collections.abc import Callable

import numpy as np

from dctn_ext.analysis.features import FeatureMaps, likeness
from dctn_ext.analysis.spectra import envelope_spectrum, spectrum
from dctn_ext.experiments.papers.elcnn import drawing
from dctn_ext.experiments.papers.elcnn.fits import untrained_elcnn
from dctn_ext.experiments.papers.elcnn.published import CORRELATIONS, LINES
from dctn_ext.experiments.papers.elcnn.tasks import classes_of
from dctn_ext.experiments.papers.elcnn.trained import Probe, elcnn_probes, median
from dctn_ext.experiments.papers.study import Run

Layer = Callable[[FeatureMaps], np.ndarray]

_LAYERS: dict[str, Layer] = {"convolution": FeatureMaps.convolution, "S-GAP": FeatureMaps.sgap}
_MEASURES = ["waveform", "spectrum", "envelope spectrum", "both envelope spectra"]


def layer_outputs(run: Run) -> None:
    probes = elcnn_probes(run)
    task, shown = probes[0].task, probes[0].shown
    run.page.paragraph(
        "A layer's output is the mean of its ten maps; for S-GAP, of their squares. Its waveform is correlated with "
        "the input's (as a magnitude), and its spectrum with the input's spectrum and Hilbert envelope spectrum: that "
        "reading fits the paper's low figures for the convolution. The last column compares the envelope spectra of "
        "both. The paper finds above 0.8 for the convolution against the spectrum, and above 0.5 for S-GAP against the "
        "envelope spectrum. The rows for untrained kernels show how much of that any such filters would give."
    )
    trained = {label: _correlations(probes, label) for label in classes_of(task)}
    seeds = run.seeds(len(probes))
    drawn = [probe._replace(network=untrained_elcnn(task, seed)) for probe, seed in zip(probes, seeds, strict=True)]
    rows: list[list[object]] = []
    for label in shown:
        untrained = _correlations(drawn, label)
        for layer in _LAYERS:
            rows += [[label, layer, "paper", *CORRELATIONS[label][layer], None]] if label in CORRELATIONS else []
            rows += [[label, layer, "trained", *trained[label][layer]], [label, layer, "untrained", *untrained[layer]]]
    run.table("correlations", ["class", "layer", "kernels", *_MEASURES], rows, "Correlations with the input")
    for label in shown:
        _draw(run, probes[0], label)
    run.table(
        "sgap-lines",
        ["class", "input's envelope (Hz)", "S-GAP (Hz)", "S-GAP in the paper (Hz)"],
        [_lines(probes, label) for label in shown],
        f"The strongest lines below {drawing.LOW_BAND:g} Hz, strongest first, and those that the paper points out",
    )
    rows = [[label, layer, *values] for label, layers in trained.items() for layer, values in layers.items()]
    run.table("correlations-by-class", ["class", "layer", *_MEASURES], rows, "Correlations for every class")


def _correlations(probes: list[Probe], label: str) -> dict[str, list[float | None]]:
    """For each layer, the median of each of the `_MEASURES`."""
    features = [probe.features(label) for probe in probes]
    found = {name: [likeness(layer(each), each.windows) for each in features] for name, layer in _LAYERS.items()}
    return {name: [median(measure) for measure in zip(*seeds, strict=True)] for name, seeds in found.items()}


def _lines(probes: list[Probe], label: str) -> list[str | None]:
    features, fs = [probe.features(label) for probe in probes], probes[0].task.fs
    return [
        label,
        drawing.strongest_lines(envelope_spectrum(each.windows, fs) for each in features),
        drawing.strongest_lines(spectrum(each.sgap(), fs) for each in features),
        drawing.listed(LINES.get(label, ())),
    ]


def _draw(run: Run, probe: Probe, label: str) -> None:
    features, fs = probe.features(label).pick(0), probe.task.fs
    signals = {"input": features.windows} | {name: layer(features) for name, layer in _LAYERS.items()}
    with run.page.figure(f"A window of {label} through the layers", height=5.6) as figure:
        columns = figure.subplots(3, 3).T
        for (wave, whole, low), (name, signal) in zip(columns, signals.items(), strict=True):
            drawing.draw_waveform(wave, signal, fs, f"{name}: waveform")
            drawing.draw_spectrum(whole, spectrum(signal, fs), f"{name}: spectrum")
            demodulated = envelope_spectrum(signal, fs).up_to(drawing.LOW_BAND)
            drawing.draw_spectrum(low, demodulated, f"{name}: envelope spectrum")
            drawing.mark_fault(low, probe.task, label)
        drawing.add_legend(low)
