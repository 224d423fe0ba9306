"""The report's section on the envelope spectrum."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from dctn_ext.analysis import plots
from dctn_ext.analysis.fault_lines import CARRIED_BY, FaultLine, explain_peaks, fault_lines
from dctn_ext.analysis.page import Page
from dctn_ext.analysis.report.panels import panels
from dctn_ext.analysis.report.stretch import around
from dctn_ext.analysis.spectra import Band, Peak, Spectrum, envelope_spectrum, main_peaks
from dctn_ext.data import Recording

_SECONDS, _TURNS = 10.0, 100  # the longer of the two is read; any more, and a drifting speed smears the lines
_PEAKS = 8
_LEAST_RATIO = 5.0  # over the median: Gaussian noise passes it at one bin in 2**25
_ROUNDING = 1e-5  # of the signal's range: a steady tone's envelope has nothing but lines this low
_HARMONICS = 4  # of the inner race's frequency, that the plots reach
_USUAL_ORDER = 7  # of an inner race


@dataclass(frozen=True)
class EnvelopeSection:
    """The envelope `spectrum` of a `span` of seconds in a `band`, with its `peaks` and what each could be.

    `frequencies` are from `fault_frequencies`, and empty without a speed or with under two turns of the shaft.
    """

    spectrum: Spectrum
    span: tuple[float, float]
    band: Band | None
    frequencies: Mapping[str, float]
    peaks: list[Peak]
    matches: list[list[FaultLine]]

    @classmethod
    def around(
        cls, recording: Recording, middle: float, frequencies: Mapping[str, float], band: Band | None = None
    ) -> "EnvelopeSection":
        """Of a stretch of bounded length, with its `middle` so many seconds into the recording."""
        fs, shaft = recording.fs, frequencies.get("shaft")
        stretch = around(recording, middle, max(_SECONDS, _TURNS / shaft if shaft else 0))
        resolution = 1 / stretch.duration
        if shaft and shaft < 2 * resolution:  # its lines would run together
            frequencies, shaft = {}, None
        spectrum = envelope_spectrum(stretch.signal, fs, band, "hann").up_to(
            max(_reach(frequencies, fs), 16 * resolution)
        )
        peaks = main_peaks(spectrum, _PEAKS, lowest=0.3 * shaft if shaft else 2.0, least_ratio=_LEAST_RATIO)
        peaks = [peak for peak in peaks if peak.amplitude > _ROUNDING * np.ptp(stretch.signal)]
        if not shaft:  # nothing says where the lines are, but they themselves
            spectrum = spectrum.up_to(max([500, 16 * resolution, *(1.3 * peak.hertz for peak in peaks)]))
        span = (stretch.start, stretch.start + stretch.duration)
        return cls(spectrum, span, band, frequencies, peaks, explain_peaks(peaks, frequencies, resolution))

    @property
    def sentence(self) -> str:
        if not self.peaks:
            return "No line stands out of the envelope spectrum."
        return f"The highest line of the envelope spectrum is at {self.peaks[0].hertz:.1f} Hz."

    def add_to(self, page: Page) -> None:
        where = "the whole band" if self.band is None else f"{self.band[0]:.0f} to {self.band[1]:.0f} Hz"
        caption = f"The spectrum of the Hilbert envelope of {where}, from {self.span[0]:.1f} to {self.span[1]:.1f} s."
        parts = [part for part in CARRIED_BY if part in self.frequencies]
        if parts:
            caption += " The main peaks are on top; below, the same spectrum against each fault's lines."
        else:
            caption += " Marking the fault frequencies takes the speed, the geometry and several turns of the shaft."
        lines = fault_lines(self.frequencies, self.spectrum.hertz[-1])
        page.heading("Envelope spectrum")
        with panels(page, caption, [1.4] + [0.75] * len(parts), gap=0.27, right=0.25) as stack:
            for axes, marked in zip(stack, [["shaft", "cage"], *([part] for part in parts)], strict=True):
                plots.plot_spectrum(axes, self.spectrum)
                plots.mark_fault_lines(axes, lines, marked)
            plots.mark_peaks(stack[0], self.peaks)
        if self.peaks:
            self._add_peaks(page)

    def _add_peaks(self, page: Page) -> None:
        header = ["Peak (Hz)", "Amplitude", "Times the floor"]
        rows = [[f"{peak.hertz:.1f}", peak.amplitude, f"{peak.ratio:.0f}"] for peak in self.peaks]
        caption = "The floor is the spectrum's median around the peak."
        if self.frequencies:
            header += ["Order", "Could be"]
            for row, peak, lines in zip(rows, self.peaks, self.matches, strict=True):
                row += [f"{peak.hertz / self.frequencies['shaft']:.2f}", _names(lines)]
            caption += f" Orders are multiples of {60 * self.frequencies['shaft']:.0f} rpm."
        page.table(header, rows, caption)


def _reach(frequencies: Mapping[str, float], fs: float) -> float:
    """Up to where, in Hz, lines are sought."""
    if not frequencies:
        return fs / 8
    return _HARMONICS * frequencies.get("inner", _USUAL_ORDER * frequencies["shaft"]) + 2 * frequencies["shaft"]


def _names(lines: list[FaultLine]) -> str:
    return " or ".join(line.name for line in sorted(lines, key=lambda line: (abs(line.sideband), line.harmonic))[:3])
