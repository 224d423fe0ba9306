"""The report's figure of a whole recording."""

from collections.abc import Iterator
from contextlib import contextmanager

from matplotlib.axes import Axes

from dctn_ext.analysis.page import Page
from dctn_ext.analysis.plots import MOST_CLASSES, plot_waveform
from dctn_ext.data import Recording


@contextmanager
def add_timeline(page: Page, recording: Recording, caption: str, *, rows: int) -> Iterator[tuple[Axes, Axes]]:
    """Yield the axes for so many `rows` of verdicts over time, and for their colour bar; the waveform goes below."""
    heights = (max(0.9, 0.16 * min(rows, MOST_CLASSES)), 1.0)
    with page.figure(caption, height=sum(heights) + 0.6) as figure:
        grid = figure.subplots(2, 2, sharex="col", height_ratios=heights, width_ratios=(50, 1))
        (verdicts, bar), (waveform, unused) = grid
        yield verdicts, bar
        plot_waveform(waveform, recording.signal, recording.fs, recording.start)
        verdicts.set_xlabel("")
        unused.remove()
