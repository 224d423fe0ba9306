"""The networks beside ELCNN, against their definitions in plain layers."""

import pytest
import torch
import torch.nn.functional as F

from dctn_ext.models.elcnn_variants import VARIANTS, ThreeLayerELCNN, TraditionalCNN
from dctn_ext.training.runtime import seeded

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")

WINDOWS = torch.rand(3, 1, 256, dtype=torch.float64, generator=torch.Generator().manual_seed(0))


def built(build, *args):
    with seeded(0):
        return build(4, *args).double()


@pytest.mark.parametrize("build", VARIANTS.values(), ids=VARIANTS)
def test_logits_and_gradients_are_those_of_the_feature_maps_mean_square(build):
    network = built(build)
    maps = network.feature_maps(WINDOWS)
    assert maps.shape == (3, 10, 256)
    found, wanted = network(WINDOWS), network.head(maps.square().mean(-1))
    torch.testing.assert_close(found, wanted)
    gradients = (torch.autograd.grad(logits.square().sum(), list(network.parameters())) for logits in (found, wanted))
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize(
    ("name", "activation"), [("Bias", lambda x: x), ("Softsign", lambda x: x / (1 + x.abs())), ("ReLU", F.relu)]
)
def test_each_variant_changes_one_thing(name, activation):
    network = built(VARIANTS[name])
    weight, bias = network.convolution.weight, network.convolution.bias
    assert (bias is not None) == (name == "Bias")
    wanted = activation(F.conv1d(WINDOWS, weight, bias, padding="same"))
    torch.testing.assert_close(network.feature_maps(WINDOWS), wanted)


def test_three_layers_stay_linear():
    network = built(ThreeLayerELCNN)
    assert [layer.weight.shape for layer in network.convolutions] == [(10, 1, 16), (10, 10, 16), (10, 10, 16)]
    torch.testing.assert_close(network.feature_maps(-2 * WINDOWS), -2 * network.feature_maps(WINDOWS))


def test_the_traditional_cnn_is_three_blocks_and_a_dense_layer():
    network, maps = built(TraditionalCNN, 256), WINDOWS
    for layer in network.convolutions:
        maps = F.max_pool1d(F.conv1d(maps, layer.weight[:, :, 0], layer.bias, padding="same").relu(), 4)
    assert maps.shape == (3, 10, 4)
    torch.testing.assert_close(network(WINDOWS), network.head(maps.flatten(1)))
    with pytest.raises(ValueError, match="at least 64 samples"):
        TraditionalCNN(4, 63)
