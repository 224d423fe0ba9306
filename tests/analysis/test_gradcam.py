import pytest
import torch
from torch import nn

from dctn_ext.analysis.gradcam import elcnn_grad_cam, grad_cam
from dctn_ext.models import DCTN, ELCNN


class Square(nn.Module):
    def forward(self, maps):
        return maps.square_()


def test_dctns_map_is_the_class_activation_map_and_the_network_is_untouched():
    torch.manual_seed(0)
    network, images, classes = DCTN(["a", "b", "c"]).eval(), torch.rand(2, 1, 20, 20), [2, 0]
    with torch.no_grad():
        cam = grad_cam(network, network.features, images, classes)
        maps, weights = network.features(images), network.head.weight[classes]
    torch.testing.assert_close(cam.contributions, weights)
    torch.testing.assert_close(cam.maps, (weights[..., None, None] * maps).sum(1).relu())
    assert all(weight.grad is None for weight in network.parameters())
    assert not network.features._forward_hooks


@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_elcnns_map_is_that_of_its_layers_written_out():
    torch.manual_seed(0)
    network, windows, classes = ELCNN(3), torch.randn(2, 1, 200), [1, 2]
    convolution = nn.Conv1d(1, 10, 16, padding="same", bias=False)
    convolution.weight = network.weight
    layers = nn.Sequential(convolution, Square(), nn.AdaptiveAvgPool1d(1), nn.Flatten(), network.head)
    expected = grad_cam(layers, layers[1], windows, classes)
    torch.testing.assert_close(elcnn_grad_cam(network, windows, classes, squared=True), expected)
    linear = (expected.contributions[..., None] * convolution(windows)).sum(1).relu()
    torch.testing.assert_close(elcnn_grad_cam(network, windows, classes).maps, linear)
    assert grad_cam(layers, convolution, windows, classes).maps.shape == (2, 200)


def test_a_layer_of_another_network_is_refused():
    with pytest.raises(ValueError, match="once, not 0 times"):
        grad_cam(nn.Linear(2, 2), nn.ReLU(), torch.ones(1, 2), [0])
