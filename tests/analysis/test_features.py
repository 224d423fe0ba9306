"""ELCNN's feature maps and what they are compared with, on signals whose answers are known."""

import numpy as np
import pytest
import torch

from dctn_ext.analysis import features
from dctn_ext.analysis.gradcam import elcnn_grad_cam
from dctn_ext.analysis.spectra import main_peaks, spectrum
from dctn_ext.models import ELCNN
from dctn_ext.training.runtime import seeded

FS, MARGIN = 4096, features.MARGIN
TIME = np.arange(-MARGIN, FS + MARGIN) / FS
SWELL = 1 + 0.5 * np.cos(2 * np.pi * 20 * TIME)
MODULATED = SWELL * np.cos(2 * np.pi * 512 * TIME)


def filters(*gains):
    """An ELCNN whose kernels pass a window as it is, each at its gain."""
    network = ELCNN(2, kernels=len(gains)).requires_grad_(False)
    network.weight.zero_()[:, 0, 7] = torch.tensor(gains)
    return network


def maps_of(network, signal=MODULATED):
    return features.feature_maps(network, torch.tensor(signal)[None, None]).pick(0)


def test_layers_are_the_means_of_the_maps_and_of_their_powers():
    found, signal = maps_of(filters(1.0, 2.0)), MODULATED[MARGIN:-MARGIN]
    np.testing.assert_array_equal(found.windows, signal)
    np.testing.assert_allclose(found.convolution(), 1.5 * signal, atol=1e-6)
    for squarings, power in ((1, 2), (2, 4), (3, 8)):
        np.testing.assert_allclose(found.sgap(squarings), (1 + 2**power) / 2 * signal**power, rtol=1e-5, atol=1e-6)


def test_the_step_at_the_padding_is_left_out():
    network = filters(1.0)
    network.weight[0, 0, 15] = -1
    assert not maps_of(network, np.full(256, 0.5)).maps.any()


def test_a_convolution_keeps_the_spectrum_and_its_square_demodulates():
    found = maps_of(filters(-3.0))
    linear, squared = (features.likeness(each, found.windows) for each in (found.convolution(), found.sgap()))
    assert linear == pytest.approx((1, 1, 0, 1), abs=0.01)
    assert squared[:2] == pytest.approx((0, 0), abs=0.01)
    # The square's lines: 1/2 at 20 Hz and 1/16 at 40 Hz, and 9/16 at 1024 Hz with those at half height on each side.
    lines = np.array([1 / 2, 1 / 16, 9 / 16, 1 / 4, 1 / 4, 1 / 32, 1 / 32])
    assert squared.envelope_spectrum == pytest.approx(lines[0] / np.linalg.norm(lines), abs=0.002)


def test_correlation_is_pearsons_and_nan_for_a_constant():
    first, second = np.random.default_rng(0).normal(3, 2, (2, 50))
    found = features.correlation(np.stack([first, np.zeros(50)]), second)
    np.testing.assert_allclose(found, [np.corrcoef(first, second)[0, 1], np.nan])
    assert features.spectral_correlation(first, np.roll(first, 9)) == pytest.approx(1)


def test_class_activation_is_grad_cam_before_its_relu():
    with seeded(0):
        network, windows = ELCNN(3), torch.randn(2, 1, 256)
    wanted = elcnn_grad_cam(network, windows, [1, 1])
    found = features.class_activation(features.feature_maps(network, windows), wanted.contributions[0].numpy())
    assert found.min() < 0
    np.testing.assert_allclose(found.clip(0), wanted.maps[:, MARGIN:-MARGIN], atol=1e-6)


def test_confidences_are_the_features_behind_the_networks_answer():
    network, windows = filters(1.0, 2.0), torch.tensor([1.0, -1.0]).repeat(1, 1, 64)
    confidences, probabilities = features.confidences(network, windows)
    np.testing.assert_allclose(confidences, [[1, 4]])
    np.testing.assert_allclose(probabilities, network(windows).softmax(-1), rtol=1e-5)


def test_every_envelope_shows_the_modulation():
    found = features.envelopes(maps_of(filters(1.0, 0.5)))
    assert list(found) == ["upper", "Hilbert", "1S-GAP", "2S-GAP", "3S-GAP"]
    assert [main_peaks(spectrum(each, FS).up_to(500))[0].hertz for each in found.values()] == [20] * 5
    for name in ("upper", "Hilbert"):
        np.testing.assert_allclose(found[name][:-8], SWELL[MARGIN : -MARGIN - 8], atol=0.01)


def test_the_upper_envelope_of_short_and_peakless_signals():
    found = features.upper_envelope(np.array([[3, 0, 1, 0, 5], [1, 2, 3, 4, 5], [2, 2, 2, 2, 2]]))
    assert found.tolist() == [[3, 2, 1, 3, 5], [5] * 5, [2] * 5]


def test_pools():
    signals = np.array([[1.0, 3, -4, 0, 9]])
    assert features.pool(signals, 2, "average").tolist() == [[2, -2]]
    assert features.pool(signals, 2, "maximum").tolist() == [[3, 0]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: features.pool(np.ones(4), 2, "median"), "kind must be"),
        (lambda: features.pool(np.ones(4), 5, "average"), "size must be"),
        (lambda: features.feature_maps(ELCNN(2), torch.ones(1, 1, 64)), "T > 65"),
        (lambda: features.feature_maps(ELCNN(2), torch.ones(1, 256)), r"\(N, 1, T\)"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
