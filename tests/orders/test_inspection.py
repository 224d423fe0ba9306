from dataclasses import replace

import numpy as np
import pytest

from dctn_ext.analysis.inspection import inspect
from dctn_ext.data import Recording
from dctn_ext.data.geometry import BEARINGS
from tests.orders.machines import FS, bearing, knocking, noise, tone


@pytest.mark.parametrize("fault", ["normal", "inner", "outer", "ball"])
@pytest.mark.parametrize(("name", "rpm", "error"), [("6205", 1800, 0.98), ("6205", 600, 1.02), ("6207", 4500, 1.0)])
def test_each_fault_is_found_though_the_speed_is_misstated(fault, name, rpm, error):
    result = inspect(bearing(fault, rpm=rpm, geometry=BEARINGS[name], seconds=4), rpm * error, name)
    assert result.type == fault
    assert result.finding.rpm == pytest.approx(rpm, rel=3e-3)
    if fault != "normal":
        assert result.finding.parts[fault].order == pytest.approx(BEARINGS[name].orders[fault], rel=5e-3)
        assert result.confidence > 0.9


@pytest.mark.parametrize("fault", ["inner", "outer"])
def test_a_race_fault_near_a_whole_order_is_told_from_the_shaft(fault):
    assert inspect(bearing(fault, geometry=BEARINGS["6203"], seconds=5), 1780, "6203").type == fault


@pytest.mark.parametrize("order", [3, 4, 5])
@pytest.mark.parametrize("stated", [1765, 1800, 1835])
def test_lines_at_whole_orders_are_no_fault(order, stated):
    assert inspect(knocking(order), stated, "6203").finding.found == []


def test_an_order_that_cannot_be_told_from_a_whole_one_is_named():
    assert "3.988, is within slip of the whole order 4" in " ".join(inspect(bearing(), 1800, "6203").notes)
    result = inspect(knocking(4), 1800, "6203")
    assert (result.type, result.verdict) == (None, "uncertain")
    assert "may be the rolling element's" in result.notes[0]


def test_impacts_at_no_fault_order_are_not_called_sound():
    result = inspect(knocking(4.23), 1800, "6205")
    assert result.type is None
    assert "order 4.23" in result.notes[0]


@pytest.mark.parametrize("recording", [noise(), *(tone(hertz) for hertz in (30, 107.5, 162.5, 141.4, 3000))])
def test_noise_and_tones_are_no_fault(recording):
    assert inspect(recording, 1800, "6205").finding.found == []


def test_a_fault_at_the_very_end_is_read():
    signal = np.concatenate([bearing(seconds=16).signal, bearing("outer", seconds=4.5).signal])
    result = inspect(Recording(signal, FS), 1800, "6205")
    assert result.type is None
    assert "outer race's order shows in" in result.notes[0]
    assert result.seconds + (len(result.finding.strengths) - 1) * result.hop == pytest.approx(20.5, abs=0.01)


@pytest.mark.parametrize(("gain", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e3)])
def test_gain_and_offset_change_nothing(gain, offset):
    recording = bearing("inner")
    changed = replace(recording, signal=gain * recording.signal + offset)
    strengths = [inspect(each, 1800, "6205").finding.strengths for each in (recording, changed)]
    np.testing.assert_allclose(*strengths, atol=0.01)


@pytest.mark.parametrize(
    ("seconds", "rpm", "message"),
    [(0.1, 1800, "need 0.2 s, for 6 turns"), (1, 30000, "sampling rate of 16246 Hz"), (1, 0, "positive speed")],
)
def test_what_cannot_be_read_is_refused(seconds, rpm, message):
    with pytest.raises(ValueError, match=message):
        inspect(bearing(seconds=seconds), rpm, "6205")


@pytest.mark.parametrize(("seconds", "rpm"), [(0.2, 1800), (0.02, 20000), (1, 22000), (20, 20)])
def test_the_limits_themselves_are_read(seconds, rpm):
    assert np.isfinite(inspect(bearing(seconds=seconds), rpm, "6205").finding.strengths).all()


def test_a_rate_too_low_for_the_resonances_is_named():
    signal = bearing("outer").signal
    slow = Recording(np.fft.irfft(np.fft.rfft(signal)[: len(signal) // 24 + 1]), 1000)
    assert "a rate of 1000 Hz may leave out" in inspect(slow, 1800, "6205").notes[-1]
