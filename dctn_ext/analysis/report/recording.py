"""The report on one recording."""

import numpy as np

from dctn_ext.analysis.diagnosis import Diagnosis, model_rate
from dctn_ext.analysis.fault_lines import fault_frequencies
from dctn_ext.analysis.page import Page
from dctn_ext.analysis.report.envelope import EnvelopeSection
from dctn_ext.analysis.report.network import NetworkSections
from dctn_ext.analysis.report.summary import clipping_advice
from dctn_ext.data import Geometry, Recording
from dctn_ext.models import ELCNN
from dctn_ext.training.predictor import Predictor


def diagnosis_page(
    predictor: Predictor,
    recording: Recording,
    diagnosis: Diagnosis,
    probabilities: np.ndarray,
    rpm: float | None = None,
    geometry: Geometry | None = None,
) -> Page:
    network = NetworkSections(predictor, recording, probabilities)
    frequencies = fault_frequencies(rpm, geometry) if rpm else {}
    envelope = EnvelopeSection.around(recording, (network.typical + 0.5) * network.seconds, frequencies)

    page = Page(f"Bearing diagnosis: {recording.source}")
    page.verdict(
        diagnosis.verdict,
        f"Confidence {diagnosis.confidence:.1%}. {network.sentence} {envelope.sentence}",
    )
    if recording.clipped:
        page.note(f"{clipping_advice(recording.clipped)}.")
    channel = "" if recording.channel is None else f", channel {recording.channel}"
    page.paragraph(
        f"{recording.duration:.1f} s at {recording.fs:g} Hz{channel}. "
        f"Model: {predictor.pipeline.kind.upper()}, on windows of {predictor.window} samples at "
        f"{model_rate(predictor):g} Hz."
    )
    page.heading("The tree")
    network.add_tree(page)
    page.heading("Over time")
    network.add_timeline(page)
    page.heading("Where the network looked")
    network.add_grad_cam(page)
    if isinstance(predictor.pipeline.network, ELCNN) and len(predictor.tree) > 1:
        page.heading("The bands that decided")
        network.add_bands(page)
    page.heading("Envelope spectrum")
    envelope.add_to(page)
    return page
