import numpy as np
import pytest
import torch
from matplotlib.figure import Figure

from dctn_ext import FaultTree
from dctn_ext.analysis import plots
from dctn_ext.analysis.explanation import activation_map, branches, deciding_bands, typical_windows
from dctn_ext.models import ELCNN, DCTNPipeline

FS = 12000


def value_at(image, x, y):
    """What a reader of the axes finds at (x, y)."""
    left, right, bottom, top = image.get_extent()
    rows, columns = (values := image.get_array()).shape
    return values[int((y - top) / (bottom - top) * rows), int((x - left) / (right - left) * columns)]


def test_branches_of_a_deep_tree():
    tree = FaultTree({"sound": ["a"], "fault": {"inner": ["b", "c"], "outer": ["d"]}})
    probabilities = np.array([[0.1, 0.6, 0.3, 0], [0.5, 0.2, 0.3, 0]])
    found = {branch.path[-1]: branch[1:] for branch in branches(tree, probabilities)}
    assert list(found) == ["sound", "a", "fault", "inner", "b", "c", "outer", "d"]
    assert found["fault"] == pytest.approx((0.7, 0.52, 0.88, 0.7, 1))
    assert found["c"] == pytest.approx((0.3, 0.3, 0.3, 3 / 7, 0))
    assert found["d"] == (0, 0, 0, None, 0)


def test_the_typical_window_is_the_median_of_those_that_agree():
    share = np.array([0.1, 0.99, 0.6, 0.2, 0.8])
    assert typical_windows(np.column_stack([1 - share, share]), 1).tolist() == [4]
    assert typical_windows(np.column_stack([1 - share, share]), 1, 64).tolist() == [2, 4, 1]
    assert typical_windows(np.array([[0.6, 0.4], [0.55, 0.45]]), 1).tolist() == [1]


def test_the_bands_sum_to_the_log_odds_and_lie_where_the_power_is():
    torch.manual_seed(0)
    network, time = ELCNN(3), torch.arange(4096) / FS
    inputs = (torch.sin(2 * torch.pi * 3100 * time) + 0.1 * torch.randn(5, 4096))[:, None]
    bands, logits = deciding_bands(network, inputs, FS, 2, 0), network(inputs).detach()
    assert bands.log_odds.sum() == pytest.approx(float((logits[:, 2] - logits[:, 0]).mean()), rel=0.01)
    assert bands.edges[abs(bands.log_odds).argmax()] == 3000


def test_scalogram_and_grad_cam_show_a_burst_at_its_time_and_frequency():
    time = np.arange(1200) / FS
    window = np.sin(2 * np.pi * 3600 * time) * np.exp(-(((time - 0.025) / 0.004) ** 2))
    settings = {"wavelet": "cmor3-3", "num_scales": 64, "band": 0.8, "image_size": 48, "power": 1.0, "pool": "sum"}
    pipeline = DCTNPipeline(FaultTree(["a", "b"]), scaling="standard", **settings).eval()
    for name, weight in pipeline.named_parameters():  # a network that adds up brightness
        weight.data.fill_(0 if name.endswith("bias") else 0.1)
    left, right = Figure().subplots(2)
    scalogram = plots.plot_scalogram(left, window, FS, start=7)
    cam = plots.plot_grad_cam(right, activation_map(pipeline, window, 0), (7, 7.1), 0.8 * FS / 2)
    for image in (scalogram, cam):
        assert value_at(image, 7.025, 3600) > 0.8 * image.get_array().max()
        assert max(value_at(image, 7.075, 3600), value_at(image, 7.025, 1200)) < 0.01 * image.get_array().max()


def test_a_long_recordings_plots_keep_a_lone_impact_and_a_change_at_their_times():
    signal, changed = np.zeros(1_000_799), np.arange(1599) >= 1200
    signal[900_000] = 5
    top, bottom = Figure().subplots(2)
    plots.plot_waveform(bottom, signal, 1000)
    outline = bottom.collections[0].get_paths()[0].vertices
    assert outline[outline[:, 1].argmax()] == pytest.approx((900, 5), abs=0.7)
    image = plots.plot_probabilities(top, np.column_stack([~changed, changed]), ["$\\a$", "b"], 1.0)
    assert (value_at(image, 1195, 1), value_at(image, 1205, 1)) == (0, 1)
    top.figure.draw_without_rendering()  # the name is no formula
