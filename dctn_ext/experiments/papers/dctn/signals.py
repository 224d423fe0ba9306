"""A window of each class, as recorded and as a scalogram."""

from dctn_ext.analysis.plots import AMPLITUDE, plot_scalogram, plot_waveform
from dctn_ext.experiments.papers.dctn.trials import last_condition, window_length
from dctn_ext.experiments.papers.study import Absent, Run


def show_signals(run: Run) -> None:
    """Figs. 4 and 5."""
    condition, dataset = last_condition(run.dataset)
    length, fs = window_length(dataset), dataset.fs
    windows = {}
    for example in reversed(dataset.examples):
        if len(signal := example.recording.resample(fs).signal) < length:
            raise Absent(f"{example.recording.source} is shorter than a window of {length / fs:g} s")
        windows[example.label] = signal[:length]
    labels = list(dict.fromkeys(example.label for example in dataset.examples))
    caption = (
        f"Figs. 4 and 5: the first window of each class ({condition}), and its scalogram. Each row has its own scale."
    )
    with run.page.figure(caption, height=0.6 + 1.05 * len(labels)) as figure:
        rows = figure.subplots(len(labels), 2, sharex=True, squeeze=False)
        for label, (waveform, image) in zip(labels, rows, strict=True):
            plot_waveform(waveform, windows[label], fs)
            figure.colorbar(plot_scalogram(image, windows[label], fs), aspect=10, pad=0.01)
            waveform.set_title(label, loc="left", fontweight="bold")
            waveform.set_ylabel("")
            image.set_ylabel("Hz")
        for axes in rows[:-1].flat:
            axes.set_xlabel("")
        figure.supylabel(AMPLITUDE, fontsize="medium")
        rows[0, 1].set_title("scalogram; colour is the magnitude in the signal's unit")
