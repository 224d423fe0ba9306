"""Plots of signals and diagnoses. Each draws on the matplotlib axes that it is given, and labels them."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from dctn_ext.analysis.diagnosis import Diagnosis
from dctn_ext.analysis.spectra import Spectrum
from dctn_ext.data import Recording
from dctn_ext.data.blocks import release
from dctn_ext.ops import scalogram

_SECONDS = 0.1
_SCALES = 256  # scalogram's default: evenly spaced from Nyquist down
_COLUMNS = 1200  # about the pixels across a page
_INK = "#2b3a4a"
AMPLITUDE = "amplitude (signal's unit)"


def plot_waveform(axes: Axes, signal: np.ndarray, fs: float, start: float = 0.0, **line: Any) -> None:
    """A signal (T,) that begins at `start` seconds. A long one is drawn as the band between its extremes."""
    line = {"linewidth": 0.5, "color": _INK, **line}
    if len(signal) <= 10 * _COLUMNS:
        axes.plot(start + np.arange(len(signal)) / fs, signal, **line)
    else:
        edges = np.linspace(0, len(signal), _COLUMNS + 1).astype(int)
        extremes = np.empty((2, _COLUMNS))
        for column, part in enumerate(np.split(signal, edges[1:-1])):
            extremes[:, column] = part.min(), part.max()
            release(signal)
        axes.fill_between(start + (edges[:-1] + edges[1:]) / 2 / fs, *extremes, rasterized=True, **line)
    _time_axis(axes, start, start + len(signal) / fs)
    axes.set_ylabel(AMPLITUDE)


def plot_spectrum(axes: Axes, spectrum: Spectrum, **line: Any) -> None:
    """One spectrum, of a signal or of its envelope."""
    axes.plot(*spectrum, **{"linewidth": 0.6, "color": _INK, **line})
    axes.set(xlim=(0, spectrum.hertz[-1]), xlabel="frequency (Hz)", ylabel=AMPLITUDE)
    axes.set_ylim(bottom=0, auto=True)


def plot_scalogram(axes: Axes, signal: np.ndarray, fs: float, start: float = 0.0) -> AxesImage:
    """The magnitude of a signal's Morlet transform up to Nyquist, in the signal's unit. Returns the image."""
    centred = np.subtract(signal, signal.mean(dtype=np.float64), dtype=np.float64)
    peak = abs(centred).max() or 1.0  # any unit must fit float32
    size = (_SCALES, min(len(signal), _COLUMNS // 2))
    magnitudes = peak * scalogram(torch.tensor(centred / peak, dtype=torch.float32), size=size).double().numpy()
    end, half_row = start + len(signal) / fs, fs / 4 / _SCALES
    image = axes.imshow(magnitudes, aspect="auto", extent=(start, end, half_row, fs / 2 + half_row), cmap="magma")
    _time_axis(axes, start, end)
    axes.set(ylim=(0, fs / 2), ylabel="frequency (Hz)")
    return image


def _time_axis(axes: Axes, start: float, end: float) -> None:
    axes.set(xlim=(start, end), xlabel="time (s)")
    axes.ticklabel_format(axis="x", useOffset=False)


class Case(NamedTuple):
    """A recording, its title, and its diagnosis by each model's name."""

    title: str
    recording: Recording
    diagnoses: dict[str, Diagnosis]


def picture_of_cases(cases: Sequence[Case], title: str) -> bytes:
    """A PNG with a row for each case: the start of its waveform, that stretch's scalogram, and the probabilities."""
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False, "font.size": 9}):  # names are text
        figure = Figure(figsize=(12, 1 + 1.5 * len(cases)), layout="constrained")
        figure.suptitle(title, fontsize=13)
        grid = figure.subplots(len(cases), 3, sharex="col", squeeze=False, width_ratios=(4, 4, 3))
        for case, (waveform, image, bars) in zip(cases, grid, strict=True):
            signal = case.recording.signal[: round(_SECONDS * case.recording.fs)]
            plot_waveform(waveform, signal, case.recording.fs)
            plot_scalogram(image, signal, case.recording.fs)
            waveform.set(xlabel="", ylabel="amplitude")
            image.set_xlabel("")
            _draw_probabilities(bars, case.diagnoses)
            waveform.set_title(case.title, loc="left", fontweight="bold")
        for axes, label in zip(grid[-1], ("time (s)", "time (s)", "probability"), strict=True):
            axes.set_xlabel(label)
        grid[0, 1].set_title("scalogram")
        grid[0, 2].legend(ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False, borderaxespad=0)
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=110)
    return png.getvalue()


def _draw_probabilities(axes: Axes, diagnoses: dict[str, Diagnosis]) -> None:
    height = 0.8 / len(diagnoses)
    for position, (model, diagnosis) in enumerate(diagnoses.items()):
        rows = np.arange(len(diagnosis.probabilities))
        top = rows - 0.4 + position * height
        axes.barh(top, list(diagnosis.probabilities.values()), height, align="edge", label=model)
        axes.set_yticks(rows, list(diagnosis.probabilities), fontsize=8)
    axes.set_xlim(0, 1)
    axes.invert_yaxis()
