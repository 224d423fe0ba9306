"""MATLAB and NumPy files."""

import numpy as np
import pytest
from scipy.io import savemat

from dctn_ext import read_recording

SIGNAL, OTHER = np.random.default_rng(0).normal(size=(2, 500))
TIME = np.arange(500) / 8000


@pytest.mark.parametrize(
    "array",
    [SIGNAL, SIGNAL[None], SIGNAL[:, None], SIGNAL.astype(">f8"), np.c_[TIME, SIGNAL], np.stack([TIME, SIGNAL])],
)
def test_npy_layouts(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    recording = read_recording(tmp_path / "a.npy", fs=8000)
    np.testing.assert_array_equal(recording.signal, SIGNAL)
    assert recording.fs == 8000


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([1.0, "pickled"], dtype=object), "plain numbers"),
        (SIGNAL + 1j, "real numbers"),
        (SIGNAL.reshape(5, 10, 10), "one or two dimensions"),
        (np.c_[SIGNAL, OTHER], "several channels"),
        (np.r_[SIGNAL, np.nan], "sample 500 is not a finite"),
        (np.arange(500, dtype=np.uint16), "no signal"),
    ],
)
def test_npy_refusals(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=message):
        read_recording(tmp_path / "a.npy", fs=8000)


@pytest.mark.parametrize(
    "variables",
    [
        {"x": SIGNAL, "Fs": 8000, "note": "text"},
        {"rig": {"gs": SIGNAL[:, None], "sr": 8000, "rate": 25}},
        {"t": TIME, "x": SIGNAL},
    ],
)
def test_matlab_files_that_state_their_rate(tmp_path, variables):
    savemat(tmp_path / "a.MAT", variables, appendmat=False)
    recording = read_recording(tmp_path / "a.MAT")
    np.testing.assert_array_equal(recording.signal, SIGNAL)
    assert recording.fs == 8000


@pytest.mark.parametrize("kept", [3, 60, 140, 2000])
@pytest.mark.parametrize(("name", "save"), [("a.npy", np.save), ("a.mat", lambda path, x: savemat(path, {"x": x}))])
def test_truncated_files(tmp_path, name, save, kept):
    save(path := tmp_path / name, SIGNAL)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ValueError, match=f"{name}: not a complete"):
        read_recording(path, fs=8000)


@pytest.mark.parametrize("fs", [0, -1, float("nan"), float("inf"), "8000", True])
def test_a_bad_rate_is_refused(tmp_path, fs):
    with pytest.raises(ValueError, match="fs must be a positive"):
        read_recording(tmp_path / "a.npy", fs=fs)


@pytest.mark.parametrize(
    ("name", "variables", "fs"),
    [
        ("105.mat", {"X105_DE_time": SIGNAL, "X105_FE_time": OTHER, "X105RPM": 1797}, 12000),
        ("105_0.mat", {"X105_DE_time": SIGNAL}, 12000),
        ("99.mat", {"X098_DE_time": OTHER, "X099_DE_time": SIGNAL}, 48000),
        ("174.mat", {"X173_DE_time": SIGNAL, "X173_FE_time": OTHER}, 48000),
    ],
)
def test_cwru_files_get_their_rate_from_their_number(tmp_path, name, variables, fs):
    savemat(tmp_path / name, variables)
    recording = read_recording(tmp_path / name, "DE")
    np.testing.assert_array_equal(recording.signal, SIGNAL)
    assert recording.fs == fs
    with pytest.raises(ValueError, match=f"says 20000 Hz, but CWRU's file number .* says {fs} Hz"):
        read_recording(tmp_path / name, "DE", 20000)


def test_a_number_alone_does_not_make_a_file_cwrus(tmp_path):
    savemat(tmp_path / "105.mat", {"x": SIGNAL})
    with pytest.raises(ValueError, match="rate is not stated"):
        read_recording(tmp_path / "105.mat")
