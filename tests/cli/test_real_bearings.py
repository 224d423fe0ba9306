"""The main job, with default settings, on real recordings."""

import numpy as np
import pytest
from scipy.signal import decimate, resample

from dctn_ext import read_recording
from tests.public_data import DATA, needs_data

pytestmark = [needs_data, pytest.mark.parametrize("model", ["dctn", "elcnn"])]


def test_cwru(dctn, model, tmp_path):
    result = dctn("train", DATA / "cwru", "--model", model, "--out", tmp_path / "model", "--json")
    (report,) = result.objects
    assert report["accuracy"] >= 0.99
    assert (len(report["classes"]), report["fs"], report["split"]) == (10, 12000, "time")
    assert "Left out (fs=48000 is not selected): 174.mat" in result.err
    assert "Left out (severity=028 is not selected): 3005.mat, 3001.mat" in result.err

    # The held-out end of a recording, as another recorder would give it: faster, in other units and with an offset.
    end = read_recording(DATA / "cwru" / "209.mat", "DE").signal[-24000:]
    table = np.c_[np.arange(51200) / 25.6, 2.5 + 9.81 * resample(end, 51200)]
    np.savetxt(tmp_path / "end.csv", table, "%.6f", ";", header="Time (ms);Acceleration", comments="")
    files = [*(DATA / "cwru" / f"{number}.mat" for number in (97, 185, 130)), tmp_path / "end.csv"]
    answers = dctn("diagnose", tmp_path / "model", *files, "--json").objects
    expected = [("normal", None), ("ball", "014"), ("outer", "007"), ("inner", "021")]
    assert [(answer["type"], answer["severity"]) for answer in answers] == expected
    assert answers[0]["channel"] == "X097_DE_time"

    # The healthy file's held-out end through another anti-aliasing filter, which cuts at 80% of Nyquist.
    np.save(tmp_path / "healthy.npy", decimate(read_recording(DATA / "cwru" / "97.mat", "DE").signal[-56000:], 4))
    (answer,) = dctn("diagnose", tmp_path / "model", tmp_path / "healthy.npy", "--fs", "12000", "--json").objects
    assert answer["type"] == "normal"
    assert answer["confidence"] > 0.9


def test_hit_from_its_manifest(dctn, model, tmp_path):
    (report,) = dctn("train", DATA / "hit_sm", "--model", model, "--out", tmp_path / "model", "--json").objects
    assert report["accuracy"] >= 0.98
    assert (len(report["classes"]), report["fs"]) == (7, 51200)
