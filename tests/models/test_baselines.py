import pytest
import torch
from torch import nn

from dctn_ext.models.baselines import LBCNN, WDCNN


def test_wdcnn_has_the_published_shapes():
    network, lengths = WDCNN(10), []
    maps = torch.zeros(2, 1, 2048)
    for layer in network.features:
        maps = layer(maps)
        if isinstance(layer, nn.MaxPool1d):
            lengths.append(tuple(maps.shape[1:]))
    assert lengths == [(16, 64), (32, 32), (64, 16), (64, 8), (64, 3)]
    assert network.head[0].weight.shape == (100, 192)


@pytest.mark.parametrize("window", [16, 100, 513, 769, 1200, 5120])
def test_wdcnn_takes_any_window(window):
    assert WDCNN(7, window)(torch.ones(3, 1, window)).shape == (3, 7)


@pytest.mark.parametrize("size", [32, 35, 100])
def test_lbcnn_learns_all_but_its_sparse_binary_filters(size):
    torch.manual_seed(0)
    network = LBCNN(7, size)
    logits = network(torch.rand(3, 1, size, size))
    assert logits.shape == (3, 7)
    logits.square().sum().backward()
    assert [name for name, weight in network.named_parameters() if weight.grad is None] == ["anchors.weight"]
    taps, counts = network.anchors.weight.unique(return_counts=True)
    assert taps.tolist() == [-1, 0, 1]
    assert (counts / (120 * 16 * 25)).tolist() == pytest.approx([0.25, 0.5, 0.25], abs=0.01)


def test_inputs_that_are_too_small_are_refused():
    with pytest.raises(ValueError, match="16 samples"):
        WDCNN(2, 15)
    with pytest.raises(ValueError, match="32 x 32"):
        LBCNN(2, 31)
