"""The look of a page's figures, and their form as SVG."""

import io
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, NullFormatter

_WIDTH = 8.0  # inches: the page's column
_DPI = 160  # of images and dense lines
_MOST_VERTICES = 1500  # a line with more is smaller as pixels
_STYLE = {
    "font.size": 8.5,
    "axes.formatter.limits": (-3, 5),
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.0,
    "text.parse_math": False,  # a label with dollar signs is text
    "svg.fonttype": "none",  # the browser sets the text, so it may be in any script
    "svg.hashsalt": "dctn",  # the same figure gives the same bytes
}
_DRAWING = threading.RLock()  # matplotlib's style is global, and a Dask worker runs jobs in threads
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@contextmanager
def styled_figure(height: float) -> Iterator[Figure]:
    """A figure of the page's width, to be drawn and saved within the block, whatever the user's matplotlibrc says."""
    with _DRAWING, matplotlib.style.context(["default", _STYLE]):
        yield Figure(figsize=(_WIDTH, height), layout="constrained")


def as_svg(figure: Figure) -> bytes:
    for axes in figure.axes:
        for line in axes.lines:
            if np.size(line.get_xdata()) > _MOST_VERTICES:
                line.set_rasterized(True)
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() == "log" and axis.isDefault_majfmt:  # matplotlib's own labels are mathematics
                axis.set_major_formatter(FormatStrFormatter("%g"))
                axis.set_minor_formatter(NullFormatter())
    text = io.StringIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure.savefig(text, format="svg", dpi=_DPI, metadata={"Date": None, "Creator": None})
    return _NOT_XML.sub("\ufffd", text.getvalue()).encode(errors="backslashreplace")
