"""The report's sections on what a network made of a recording."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from dctn_ext.analysis import plots
from dctn_ext.analysis.diagnosis import model_rate
from dctn_ext.analysis.explanation import activation_map, branches, deciding_bands, typical_windows
from dctn_ext.analysis.page import Cell, Page
from dctn_ext.analysis.report.panels import add_colour_bar, over_waveform, panels
from dctn_ext.data import Recording
from dctn_ext.data.blocks import release
from dctn_ext.data.resampling import Resampled
from dctn_ext.models import ELCNN
from dctn_ext.training.predictor import Predictor

_MOST_WINDOWS = 64  # whose bands are weighed


@dataclass(frozen=True)
class NetworkSections:
    """A `predictor`'s (N, K) `probabilities` for the windows of a `recording`."""

    predictor: Predictor
    recording: Recording
    probabilities: np.ndarray

    @cached_property
    def ranking(self) -> list[int]:
        """The classes' columns, most probable first."""
        return np.argsort(-self.probabilities.mean(0), kind="stable").tolist()

    @cached_property
    def typical(self) -> int:
        return int(typical_windows(self.probabilities, self.ranking[0])[0])

    @property
    def seconds(self) -> float:
        """Of a window."""
        return self.predictor.window / model_rate(self.predictor)

    @property
    def sentence(self) -> str:
        """How far the windows agree: a fault that comes and goes hides in a mean."""
        votes = np.bincount(self.probabilities.argmax(1), minlength=len(self.ranking))
        text = f"{votes[self.ranking[0]]} of {votes.sum()} windows agree"
        votes[self.ranking[0]] = 0
        return (
            f"{text}, and {votes.max()} chose {self.predictor.tree.leaves[votes.argmax()]}."
            if votes.any()
            else f"{text}."
        )

    def add_tree(self, page: Page) -> None:
        tree, rows = self.predictor.tree, []
        answer = tree.path(tree.leaves[self.ranking[0]])
        for branch in branches(tree, self.probabilities):
            *above, name = branch.path
            if above[-1:] == [name] and sum(name in tree.path(leaf)[:-1] for leaf in tree.leaves) == 1:
                continue  # as "normal" alone under "normal"
            taken = answer[: len(branch.path)] == branch.path
            rows.append(
                [
                    Cell(name, indent=len(above), strong=taken),
                    Cell(f"{branch.probability:.1%}", bar=branch.probability, strong=taken),
                    f"{branch.low:.1%} \N{EN DASH} {branch.high:.1%}",
                    f"{branch.given_parent:.1%}" if above and branch.given_parent is not None else None,
                    branch.windows,
                ]
            )
        page.table(
            ["Branch", "Probability", "Spread", "Within its parent", "Windows"],
            rows,
            "The probability is the mean over the windows, and the spread runs from their 5th to their 95th "
            "percentile. The last column counts the windows whose own answer lies on the branch.",
        )

    def add_timeline(self, page: Page) -> None:
        names, start = self.predictor.tree.leaves, self.recording.start
        caption = f"Each class's probability in windows of {self.seconds:.3g} s, over the waveform."
        with over_waveform(page, caption, self.recording, names) as axes:
            add_colour_bar(
                plots.plot_probabilities(axes, self.probabilities, names, self.seconds, start), "probability"
            )

    def add_grad_cam(self, page: Page) -> None:
        pipeline, fs, leaf = self.predictor.pipeline, model_rate(self.predictor), self.ranking[0]
        window, start = self._window(self.typical), self.recording.start + self.typical * self.seconds
        heat, span = activation_map(pipeline, window, leaf), (start, start + self.seconds)
        caption = (
            f"A typical window, with probability {self.probabilities[self.typical, leaf]:.1%}: its waveform, its "
            f"scalogram, and the network's Grad-CAM for {self.predictor.tree.leaves[leaf]}. "
        )
        if not heat.any():
            caption += "The map is empty: no part of the window speaks for this class, only against the others."
        elif heat.ndim == 2:
            caption += "The outline on the scalogram is where the map passes half its peak."
        else:
            caption += "ELCNN sums over time, so its map shows which moments add to the class's score."
        with panels(page, caption, (0.75, 1.3, 1.1 if heat.ndim == 2 else 0.75)) as (waveform, image, cam):
            plots.plot_waveform(waveform, window, fs, start)
            add_colour_bar(plots.plot_scalogram(image, window, fs, start), plots.MAGNITUDE)
            if heat.ndim == 2:
                top = pipeline.settings["band"] * fs / 2
                plots.outline_grad_cam(image, heat, span, top)
                add_colour_bar(plots.plot_grad_cam(cam, heat, span, top), plots.HEAT)
            else:
                plots.plot_waveform(cam, heat, fs, start)
                cam.set(ylim=(0, 1.05), ylabel=plots.HEAT)

    def add_bands(self, page: Page) -> None:
        pipeline = self.predictor.pipeline
        assert isinstance(pipeline.network, ELCNN)
        chosen = typical_windows(self.probabilities, self.ranking[0], _MOST_WINDOWS)
        inputs = pipeline.prepare(torch.from_numpy(np.stack([self._window(number) for number in chosen])))
        bands = deciding_bands(pipeline.network, inputs, model_rate(self.predictor), *self.ranking[:2])
        answer, rival = (self.predictor.tree.leaves[column] for column in self.ranking[:2])
        best = int(bands.log_odds.argmax())
        caption = (
            f"What each band adds to the log odds of {answer} (up) against the runner-up, {rival} (down), on average "
            f"over {len(chosen)} of the windows that agree. The bars sum to {bands.log_odds.sum():.1f}, and the "
            f"highest is {bands.edges[best]:.0f} to {bands.edges[best + 1]:.0f} Hz."
        )
        with panels(page, caption, [1.2]) as (axes,):
            plots.plot_bands(axes, bands)

    @cached_property
    def _at_model_rate(self) -> Resampled:
        return Resampled(self.recording.signal, model_rate(self.predictor) / self.recording.fs)

    def _window(self, number: int) -> np.ndarray:
        length = self.predictor.window
        window = np.array(self._at_model_rate.stretch(number * length, (number + 1) * length), dtype=np.float64)
        release(self.recording.signal)
        return window
