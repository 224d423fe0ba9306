import numpy as np
import pytest
import scipy.signal

from dctn_ext.analysis.spectra import envelope, envelope_spectrum, frequency_response, main_peaks, spectrum

FS = 4000
TIME = np.arange(FS) / FS


def tone(hertz):
    return np.cos(2 * np.pi * hertz * TIME)


@pytest.mark.parametrize("taper", ["boxcar", "hann"])
def test_a_sine_reads_its_amplitude_whatever_the_offset(taper):
    result = spectrum(np.stack([1e6 + 3 * tone(50), 0.5 * tone(FS / 2)]), FS, taper)
    assert result.hertz[[50, -1]].tolist() == [50, FS / 2]
    assert result.amplitude[[0, 0, 1], [0, 50, -1]] == pytest.approx([0, 3, 0.5], abs=1e-6)


@pytest.mark.parametrize("length", [2, 255, 256])
def test_the_envelope_is_scipys(length):
    signals = np.random.default_rng(0).normal(size=(2, 3, length))
    expected = abs(scipy.signal.hilbert(signals - signals.mean(-1, keepdims=True)))
    np.testing.assert_allclose(envelope(signals), expected, atol=1e-12)


def test_a_band_picks_its_own_carriers_modulation():
    signal = (1 + 0.5 * tone(20)) * tone(500) + (1 + 0.25 * tone(33)) * tone(1500)
    for band, expected in [((300, 700), (20, 0.5)), ((1300, 1700), (33, 0.25))]:
        (peak,) = main_peaks(envelope_spectrum(signal, FS, band), 1)
        assert peak[:2] == pytest.approx(expected)


def test_peaks_come_highest_first_and_apart_with_their_height_over_the_floor():
    signal = tone(100) + 2 * tone(1000) + 1.5 * tone(1005) + np.random.default_rng(0).normal(size=FS)
    first, second, noise = main_peaks(spectrum(signal, FS), 3)
    assert (first.hertz, second.hertz) == (1000, 100)
    assert first.ratio == pytest.approx(2 / np.sqrt(4 * np.log(2) / FS), rel=0.2)  # the median of Rayleigh noise
    assert noise.ratio < 4.5


def test_frequency_response_is_scipys():
    kernel = np.random.default_rng(0).normal(size=16)
    hertz, gain = frequency_response(kernel, FS)
    np.testing.assert_allclose(gain, abs(scipy.signal.freqz(kernel, worN=hertz, fs=FS)[1]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: spectrum([1.0], FS), "T >= 2"),
        (lambda: spectrum(TIME, 0), "positive sampling rate"),
        (lambda: spectrum(TIME, FS, "flat"), "taper"),
        (lambda: envelope(TIME, band=(1, 2)), "positive sampling rate"),
        (lambda: envelope(TIME, FS, (3000, 4000)), "holds none"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
