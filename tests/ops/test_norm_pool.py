"""The fused block against `torch.nn`'s own layers."""

import copy

import pytest
import torch

from dctn_ext.models import DCTN, DCTNStack
from dctn_ext.ops.norm_pool import MOMENTS_OPERATOR, NORM_POOL_OPERATOR, channel_moments, norm_pool
from tests.ops.checks import compare, error, noise, strided

LEAVES = list("abcde")


def operands(shape, spread):
    """Scales of either sign and of zero: the pool then picks the largest pixel, the smallest, or the first."""
    channels = shape[3] * (16 if spread else 1)
    parameters = noise(4 if spread else 3, channels, seed=1)
    parameters[1, 0], parameters[2, 0] = 0, 1
    if spread:
        parameters[3, 1:3] = torch.tensor([0, 1e-3])
    return 2 + noise(*shape), parameters, noise(2, channels, seed=2).abs()


def fused_and_plain(running, training, pool):
    def fused(x, parameters):
        statistics = channel_moments(x.detach()) if training else running.to(x)
        return norm_pool(x, parameters, statistics, training=training, pool=pool, eps=1e-5)

    def plain(x, parameters):
        return NORM_POOL_OPERATOR.reference(x, parameters, running.to(x), training, pool, 1e-5)

    return fused, plain


@pytest.mark.parametrize("training", [True, False], ids=["train", "eval"])
@pytest.mark.parametrize("pool", ["max", "mean"])
@pytest.mark.parametrize("shape", [(2, 2, 2, 16), (3, 7, 11, 32), (1, 18, 10, 16)], ids=str)
def test_values_and_gradients(anywhere, shape, pool, training):
    x, parameters, running = operands(shape, spread=False)
    compare(*fused_and_plain(running, training, pool), [x, parameters], anywhere, value=2e-6, layout=strided)


@pytest.mark.parametrize("training", [True, False], ids=["train", "eval"])
@pytest.mark.parametrize("shape", [(2, 12, 13, 1), (2, 5, 4, 3), (1, 2, 6, 16)], ids=str)
def test_a_spread_input_is_a_pointwise_convolution(anywhere, shape, training):
    x, parameters, running = operands(shape, spread=True)
    fused, plain = fused_and_plain(running, training, "max")
    planar = x.permute(0, 3, 1, 2).contiguous().permute(0, 2, 3, 1)
    compare(lambda p: fused(planar.to(p), p), lambda p: plain(x.to(p), p), [parameters], anywhere, value=1e-5)


def test_ties_go_to_the_first_pixel(anywhere):
    x, parameters, running = operands((2, 6, 6, 16), spread=False)
    compare(*fused_and_plain(running, True, "max"), [x.round(), parameters], anywhere, value=2e-6)


@pytest.mark.parametrize("channels", [1, 32])
def test_an_offset_costs_the_variance_no_digits(anywhere, channels):
    x = 1e4 + noise(3, 30, 31, channels)
    found = channel_moments(x.to(anywhere))
    assert error(found, MOMENTS_OPERATOR.reference(x.double()), dim=1) < 1e-6
    assert torch.equal(found, channel_moments(x.to(anywhere)))


@pytest.mark.parametrize("pixel", range(4))
def test_nan_is_not_pooled_away(anywhere, pixel):
    x, parameters, running = (t.to(anywhere) for t in operands((2, 2, 2, 16), spread=False))
    x[1, pixel // 2, pixel % 2] = torch.nan
    y = norm_pool(x, parameters, running, training=False, pool="max", eps=1e-5)
    assert y[0].isfinite().all()
    assert y[1].isnan().all()


@pytest.mark.parametrize("spread", [False, True])
def test_registration(device, spread):
    x, parameters, running = (t.to(device) for t in operands((2, 4, 5, 16), spread))
    torch.library.opcheck(MOMENTS_OPERATOR.op, (x, False))
    given = x.requires_grad_(not spread), parameters.requires_grad_(), running, False, "max", 1e-5, True
    torch.library.opcheck(NORM_POOL_OPERATOR.op, given)


@pytest.mark.parametrize(
    ("shape", "parameters", "statistics", "message"),
    [
        ((1, 4, 4, 8), (3, 8), (2, 8), "multiple of 16"),
        ((1, 1, 4, 16), (3, 16), (2, 16), "2 x 2 pixels"),
        ((1, 4, 4, 16), (3, 32), (2, 16), "parameters must be"),
        ((1, 4, 4, 1), (4, 16), (2, 1), "statistics must be"),
    ],
)
def test_shapes_that_do_not_fit_are_refused(shape, parameters, statistics, message):
    with pytest.raises(ValueError, match=message):
        norm_pool(noise(*shape), noise(*parameters), noise(*statistics), training=False, pool="max", eps=1e-5)


def varied_network():
    network = DCTN(LEAVES).double()
    for name, value in network.state_dict().items():
        if name.endswith(("norm.weight", "norm.bias")):
            value.normal_()
    return network


def assert_same_as_the_layers(network, images):
    """Through two passes in training and one in evaluation: outputs, gradients and batch norm's statistics."""
    plain = copy.deepcopy(network)
    plain.fused = False
    for step, training in enumerate([True, True, False]):
        results = []
        for model in (network, plain):
            logits = model.train(training)(images + step)
            wanted = [*model.parameters(), *[images] * images.requires_grad]
            results.append((logits, torch.autograd.grad(logits.sin().sum(), wanted), model.state_dict()))
        torch.testing.assert_close(*results, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("of_images", [False, True], ids=["weights", "images too"])
def test_dctn_is_its_layers(anywhere, of_images):
    images = noise(2, 1, 11, 9).to(anywhere, torch.float64).requires_grad_(of_images)
    assert_same_as_the_layers(varied_network().to(anywhere), images)


def test_dctn_with_other_batch_norm_settings(device):
    network = varied_network().to(device)
    network.features[0].norm.momentum, network.features[1].norm.eps = None, 0.1
    network.features[2].norm.momentum = 0.5
    assert_same_as_the_layers(network, noise(3, 1, 100, 100).to(device, torch.float64))


@pytest.mark.usefixtures("without_kernels")
def test_dctn_without_a_compiler():
    assert_same_as_the_layers(varied_network(), noise(2, 1, 8, 8).double())


def test_a_stack_is_its_networks(anywhere):
    networks = [varied_network().to(anywhere) for _ in range(3)]
    stack, images = DCTNStack(networks), noise(2, 3, 8, 9).to(anywhere, torch.float64)
    together = stack(images)
    alone = torch.stack([network(images[:, [i]]) for i, network in enumerate(networks)], 1)
    (together.sin().sum() + alone.sin().sum()).backward()
    torch.testing.assert_close(together, alone)
    torch.testing.assert_close(stack.state_dicts(), [network.state_dict() for network in networks])
    for joined, *own in zip(stack.parameters(), *(network.parameters() for network in networks), strict=True):
        torch.testing.assert_close(joined.grad, torch.cat([weight.grad for weight in own]))
