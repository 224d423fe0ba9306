"""ELCNN's kernels one by one: what each passes, what it counts for, how it forms, and how they decide together."""

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm

from dctn_ext.analysis.features import class_activation, confidences, correlation
from dctn_ext.analysis.spectra import frequency_response, spectrum
from dctn_ext.experiments.papers.elcnn import drawing
from dctn_ext.experiments.papers.elcnn.published import CONTRIBUTIONS, STABLE_EPOCH
from dctn_ext.experiments.papers.elcnn.tasks import classes_of, task_of
from dctn_ext.experiments.papers.elcnn.trained import elcnn_jobs, elcnn_probes, median, require_windows
from dctn_ext.experiments.papers.study import Result, Run

_NAMES = [f"CK-{number}" for number in range(1, 11)]  # the paper's, for its convolution kernels
_SETTLED = 0.99  # a kernel's correlation with its final shape
_LOW = 1000.0  # Hz: the paper's border between low and high features
_EPOCHS_DRAWN = 16


def kernel_spectra(run: Run) -> None:
    probe = elcnn_probes(run, 1)[0]
    label, fs = probe.shown[0], probe.task.fs
    gains = frequency_response(probe.network.state_dict()["weight"][:, 0], fs)
    features = probe.features(label).pick(0)
    given, maps = spectrum(features.windows, fs), spectrum(features.maps, fs)
    with run.page.figure(
        f"Each kernel's gain, and the spectrum of its map for a window of {label}", height=9
    ) as figure:
        panels = figure.subplots(5, 2, sharex=True, sharey=True)
        for axes, name, amplitude, gain in zip(panels.flat, _NAMES, maps.amplitude, gains.amplitude, strict=True):
            drawing.draw_over_input(axes, maps._replace(amplitude=amplitude), given, name)
            axes.plot(gains.hertz, gain / gain.max(), color="#2a7ab9", linestyle="--", label="gain")
            axes.label_outer()
        drawing.add_legend(axes)
    power = maps.amplitude**2
    low = 100 * power[:, maps.hertz < _LOW].sum(1) / power.sum(1)
    columns = (gains.hertz[gains.amplitude.argmax(1)], gains.amplitude.max(1), gains.amplitude[:, 0], low)
    run.table(
        "kernels",
        ["kernel", "highest gain at (Hz)", "highest gain", "gain at 0 Hz", f"map's power below {_LOW:g} Hz (%)"],
        [[name, *row] for name, row in zip(_NAMES, np.stack(columns, 1).round(2).tolist(), strict=True)],
        f"The first seed's kernels. In the paper two of the ten attend to frequencies below {_LOW:g} Hz",
    )


def contributions(run: Run) -> None:
    probe = elcnn_probes(run, 1)[0]
    weights, fs = probe.network.head.weight.double().numpy(), probe.task.fs
    run.page.paragraph(
        "A kernel's contribution is the gradient of the class's logit at its S-GAP feature, which is its weight in the "
        "dense layer. The paper's row is of a class that it does not name, and kernels come in no order: compare only "
        "their signs and spread."
    )
    rows = [[label, *row] for label, row in zip(classes_of(probe.task), weights.round(2).tolist(), strict=True)]
    run.table("contributions", ["class", *_NAMES], [*rows, ["paper", *CONTRIBUTIONS]], "The first seed's contributions")
    with run.page.figure("Class activation maps: the feature maps, weighted and summed", height=5.6) as figure:
        columns = figure.subplots(3, len(probe.shown), squeeze=False).T
        for (summed, rectified, whole), label in zip(columns, probe.shown, strict=True):
            features = probe.features(label)
            cam = class_activation(features, weights[probe.number(label)])[0]
            drawing.draw_waveform(summed, cam, fs, f"{label}: before the ReLU")
            drawing.draw_waveform(rectified, cam.clip(0), fs, "after the ReLU (Eq. 6)")
            drawing.draw_over_input(
                whole, spectrum(cam, fs), spectrum(features.windows[0], fs), "spectrum before the ReLU"
            )
        drawing.add_legend(whole)


def kernel_history(run: Run) -> None:
    results = run.results(elcnn_jobs(run, require_windows(task_of(run.dataset))))
    kernels = results[0]["kernels"]
    epochs = np.unique(np.geomspace(1, len(kernels) - 1, _EPOCHS_DRAWN).round().astype(int))
    colours, taps = ScalarMappable(LogNorm(1, len(kernels)), "viridis_r"), np.arange(1, kernels.shape[-1] + 1)
    with run.page.figure("The first seed's kernels as drawn (dotted), and after some epochs", height=3.8) as figure:
        panels = figure.subplots(2, 5, sharex=True)
        for axes, name, history in zip(panels.flat, _NAMES, kernels.swapaxes(0, 1), strict=True):
            axes.plot(taps, history[0], ":", color="grey")
            for epoch in epochs:
                axes.plot(taps, history[epoch], color=colours.to_rgba(epoch), linewidth=0.7)
            axes.set(title=name, xticks=(1, 8, 16))
        figure.supxlabel("tap (sample)", fontsize="medium")
        figure.supylabel("weight (a.u.)", fontsize="medium")
        figure.colorbar(colours, ax=panels, label="epoch", format="%g")
    _draw_curves(run, results)
    settled = {
        "validation accuracy is 99% or more": [_from_when(each["validation_curve"] >= 99) for each in results],
        f"the median kernel correlates {_SETTLED} with its final shape": [
            _from_when(np.median(_final_likeness(each), 1) >= _SETTLED) for each in results
        ],
    }
    rows = [[name, median(found, 1), int(np.isfinite(found).sum()), STABLE_EPOCH] for name, found in settled.items()]
    header = ["from then on", "median epoch", "seeds that get there", "paper: stable at epoch"]
    run.table("convergence", header, rows, f"When training settles, over {len(results)} seeds")


def decision(run: Run) -> None:
    probe = elcnn_probes(run, 1)[0]
    label, labels = probe.shown[-1], list(classes_of(probe.task))
    features, probabilities = (each[0] for each in confidences(probe.network, probe.windows(label)))
    with run.page.figure(f"From S-GAP to the answer, for a window of {label}", height=1 + len(labels) / 5) as figure:
        left, right = figure.subplots(1, 2)
        left.barh(_NAMES, features)
        left.set(xlabel="confidence: the map's mean square (a.u.)")
        right.barh(labels, probabilities)
        right.set(xlabel="probability", xlim=(0, 1))
        left.invert_yaxis()
        right.invert_yaxis()
    run.table("confidences", ["kernel", "confidence"], zip(_NAMES, features.tolist(), strict=True), "S-GAP's features")
    rows = zip(labels, probabilities.tolist(), strict=True)
    run.table("probabilities", ["class", "probability"], rows, f"The answer for that window of {label}")


def _final_likeness(result: Result) -> np.ndarray:
    """The (epochs, kernels) correlation of each kernel with its final shape."""
    return correlation(result["kernels"][1:], result["kernels"][-1])


def _from_when(holds: np.ndarray) -> float:
    """The first epoch, from 1, after which something holds to the end; NaN if it fails at the end."""
    lasting = np.logical_and.accumulate(holds[::-1]).sum()
    return len(holds) - lasting + 1 if lasting else np.nan


def _draw_curves(run: Run, results: list[Result]) -> None:
    curves = {
        "training loss (nat)": [each["losses"] for each in results],
        "validation accuracy (%)": [each["validation_curve"] for each in results],
        "correlation with final kernel": [np.median(_final_likeness(each), 1) for each in results],
    }
    with run.page.figure("Training, with a line for each seed; dotted, the epoch where the paper's settles") as figure:
        for axes, (name, lines) in zip(figure.subplots(1, 3), curves.items(), strict=True):
            axes.plot(np.arange(len(lines[0])) + 1, np.transpose(lines), color="#2a7ab9", linewidth=0.6)
            axes.axvline(STABLE_EPOCH, color="grey", linestyle=":")
            axes.set(xlabel="epoch", ylabel=name, xscale="log")
