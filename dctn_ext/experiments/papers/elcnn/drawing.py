"""What the figures of several studies have in common."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes

from dctn_ext.analysis.fault_lines import NAMES, fault_frequencies
from dctn_ext.analysis.plots import plot_spectrum, plot_waveform
from dctn_ext.analysis.spectra import Spectrum, main_peaks
from dctn_ext.data import Dataset
from dctn_ext.experiments.papers.elcnn.tasks import classes_of

LOW_BAND = 500.0  # Hz: where the paper reads fault frequencies
_INPUT = {"color": "#e8a04c", "label": "input"}
_AMPLITUDE = "amplitude (a.u.)"  # scaling has taken the signal's unit away


def draw_waveform(axes: Axes, signal: np.ndarray, fs: float, title: str) -> None:
    plot_waveform(axes, signal, fs)
    axes.set(title=title, ylabel=_AMPLITUDE)


def draw_spectrum(axes: Axes, of: Spectrum, title: str) -> None:
    plot_spectrum(axes, of)
    axes.set(title=title, ylabel=_AMPLITUDE)


def draw_over_input(axes: Axes, output: Spectrum, given: Spectrum, title: str) -> None:
    """Two spectra, each as a share of its peak, since a layer's gain is arbitrary."""
    for each, line in ((given, _INPUT | {"linewidth": 1.2}), (output, {"label": "output"})):
        plot_spectrum(axes, each._replace(amplitude=each.amplitude / (each.amplitude.max() or 1)), **line)
    axes.set(title=title, ylabel="share of peak", ylim=(0, 1.05))


def mark_fault(axes: Axes, task: Dataset, label: str) -> None:
    """A dotted line at the frequency of the class's fault, if its recordings have one speed and a known bearing."""
    examples = classes_of(task)[label]
    first = examples[0]
    if first.rpm and all(example.rpm == first.rpm for example in examples):
        hertz = fault_frequencies(first.rpm, first.geometry).get(first.type)
        if hertz and hertz < axes.get_xlim()[1]:
            name = f"{NAMES[first.type]}, {hertz:.1f} Hz"
            axes.axvline(hertz, color="#c0392b", linestyle=":", zorder=0, label=name)


def strongest_lines(spectra: Iterable[Spectrum]) -> str | None:
    """The five highest lines below `LOW_BAND` in the mean of (N, F) spectra, highest first, in Hz."""
    hertz, amplitudes = zip(*spectra, strict=True)
    mean = Spectrum(hertz[0], np.concatenate(amplitudes).mean(0))
    return listed(round(peak.hertz, 1) for peak in main_peaks(mean.up_to(LOW_BAND)))


def listed(hertz: Iterable[float]) -> str | None:
    return "; ".join(f"{each:g}" for each in hertz) or None


def add_legend(axes: Axes) -> None:
    """The legend of `axes`, above its whole figure."""
    axes.figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)
