"""The layout of the report's figures. Margins are fixed: they line up down the page, and draw twice as fast."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from matplotlib.axes import Axes
from matplotlib.image import AxesImage

from dctn_ext.analysis.page import Page
from dctn_ext.analysis.plots import short_name

_LEFT, _RIGHT, _BELOW = 0.95, 0.95, 0.45  # inches
_LETTER = 0.08  # inches


@contextmanager
def panels(
    page: Page,
    caption: str,
    heights: Sequence[float],
    *,
    gap: float = 0.17,
    names: Sequence[str] = (),
    right: float = _RIGHT,
) -> Iterator[list[Axes]]:
    """Yield axes one above the other on one x axis, with a `gap` over each. Sizes are in inches.

    The left margin makes room for `names` as tick labels.
    """
    left = max([_LEFT, *(0.35 + _LETTER * len(short_name(name)) for name in names)])
    total = sum(heights) + gap * len(heights) + _BELOW
    with page.figure(caption, height=total) as figure:
        figure.set_layout_engine(None)
        width, spacing = figure.get_figwidth(), gap * len(heights) / sum(heights)
        margins = {"left": left / width, "right": 1 - right / width, "top": 1 - gap / total, "bottom": _BELOW / total}
        grid = figure.add_gridspec(len(heights), 1, height_ratios=heights, hspace=spacing, **margins)
        stack = list(grid.subplots(sharex=True, squeeze=False).flat)
        yield stack
        for axes in stack[:-1]:
            axes.set_xlabel("")


def add_colour_bar(image: AxesImage, label: str) -> None:
    image.axes.figure.colorbar(image, cax=image.axes.inset_axes((1.015, 0, 0.02, 1)), label=label)
