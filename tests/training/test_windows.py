import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import sliding_window_view

from dctn_ext import ELCNNClassifier, Windows

CPU = torch.device("cpu")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_overlapping_windows_are_read_where_they_lie(dtype):
    signal = np.arange(1000, dtype=dtype)
    view = sliding_window_view(signal, 100)[::10]
    chunks = list(Windows([view[:7], view[7:]]).chunks(40, CPU))
    assert [(rows.start, rows.stop) for rows, _ in chunks] == [(0, 7), (7, 47), (47, 87), (87, 91)]
    for rows, chunk in chunks:
        np.testing.assert_array_equal(chunk, view[rows])
        assert np.shares_memory(chunk.numpy(), signal)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
        lambda x: x.astype(">f8"),
        lambda x: x.astype(np.int16),
        lambda x: x.astype(np.int32) + 2**30,
        lambda x: x.astype(np.float16),
        lambda x: x.astype(np.longdouble),
        lambda x: np.rec.fromarrays([x.astype("i1"), x])["f1"],
        lambda x: Windows([x[:5], x[:0], x[5:].astype(np.float32)]),
    ],
    ids=["columns", "reversed", "big-endian", "int16", "int32", "half", "long double", "unaligned", "parts"],
)
def test_any_layout_gives_the_same_answers(tones, form):
    windows = np.round(40 * tones[0])
    model = ELCNNClassifier(epochs=3, verbose=False)
    expected = model.fit(windows, tones[1]).predict_proba(windows)
    np.testing.assert_allclose(model.fit(form(windows), tones[1]).predict_proba(form(windows)), expected, atol=1e-5)


@pytest.mark.parametrize("scaling", ["standard", "minmax", "none"])
def test_an_unfit_window_is_numbered_across_parts(small, tones, scaling):
    windows, labels = tones
    model = small(scaling=scaling).fit(windows, labels)
    spoilt = Windows([windows[:60], np.ones((4, 256))])
    with pytest.raises(ValueError, match="window 60 is constant"):
        model.predict(spoilt)
    with pytest.raises(ValueError, match="window 60 is constant"):
        model.fit(spoilt, labels)


def test_parts_must_have_one_length(tones):
    with pytest.raises(ValueError, match=r"one length, not \[100, 256\]"):
        Windows([tones[0], tones[0][:, :100]])
