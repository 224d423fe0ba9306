import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dctn_ext.data import Example, Recording, split_by_time


def tone(hertz, fs):
    return np.sin(2 * np.pi * hertz * np.arange(fs) / fs)


@pytest.mark.parametrize("fs", [48000, 51200, 44100, 25600])
def test_resampling_keeps_the_band_and_the_offset_and_does_not_alias(fs):
    resampled = Recording(1e4 + tone(1000, fs) + tone(9000, fs), fs).resample(12000)
    assert resampled.fs == 12000
    np.testing.assert_allclose(resampled.signal[20:-20] - 1e4, tone(1000, 12000)[20:-20], atol=5e-3)


def test_a_rate_too_low_for_the_band_is_refused():
    assert len(Recording(tone(100, 48000), 48000).resample(51200).signal) == 51200
    with pytest.raises(ValueError, match="sampled at 12000 Hz, it cannot hold the band"):
        Recording(tone(100, 12000), 12000).resample(51200)


def test_windows_are_views():
    recording = Recording(np.arange(10.0), 1)
    assert recording.windows(4).tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert recording.windows(4, hop=3)[:, 0].tolist() == [0, 3, 6]
    assert np.shares_memory(recording.windows(4, hop=1), recording.signal)
    with pytest.raises(ValueError, match="10 s is shorter than one window of 11 s"):
        recording.windows(11)


def test_a_dead_stretch_is_found_with_its_place_although_resampling_blurs_it():
    signal = tone(1234.5, 48000)
    signal[24000:28800] = 0
    _, later = Recording(signal, 48000).cut(12000)
    assert len(later.windows(1300, fs=12000)) == 6
    with pytest.raises(ValueError, match=r"constant from 0\.500 s to 0\.600 s"):
        later.windows(1200, fs=12000)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.integers(2000, 5000), st.floats(0.1, 0.9), st.sampled_from([12000, 25600, 48000]), st.integers(1, 40))
def test_no_held_out_sample_reaches_a_training_window(samples, share, fs, hop):
    def sides(signal):
        split = split_by_time([Example(Recording(signal, fs), "normal")], share)
        return split.training[0].recording, split.held_out[0].recording

    signal = np.random.default_rng(0).normal(size=samples)
    training, held_out = sides(signal)
    np.testing.assert_array_equal(np.r_[training.signal, held_out.signal], signal)
    assert len(held_out.signal) == pytest.approx(share * samples, abs=1)

    poisoned = signal.copy()
    poisoned[len(training.signal) :] = np.nan
    assert np.isfinite(sides(poisoned)[0].windows(32, hop=hop, fs=12000)).all()
