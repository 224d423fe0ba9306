"""A stretch of a recording, seen closely."""

from dataclasses import replace

from matplotlib.axes import Axes

from dctn_ext.analysis import plots
from dctn_ext.analysis.report.panels import add_colour_bar
from dctn_ext.data import Recording

HEIGHTS = (0.75, 1.3)  # inches, of the waveform and the scalogram
_MOST_SAMPLES = 2**22


def around(recording: Recording, middle: float, seconds: float) -> Recording:
    """The stretch of so many `seconds` whose middle is nearest to `middle` seconds into the recording."""
    length = min(max(round(seconds * recording.fs), 2), _MOST_SAMPLES, len(recording.signal))
    first = min(max(round(middle * recording.fs) - length // 2, 0), len(recording.signal) - length)
    return replace(
        recording, signal=recording.signal[first : first + length], start=recording.start + first / recording.fs
    )


def draw_stretch(waveform: Axes, image: Axes, stretch: Recording) -> None:
    plots.plot_waveform(waveform, stretch.signal, stretch.fs, stretch.start)
    add_colour_bar(plots.plot_scalogram(image, stretch.signal, stretch.fs, stretch.start), plots.MAGNITUDE)
