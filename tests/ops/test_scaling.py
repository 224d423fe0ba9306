import numpy as np
import pytest
import torch

from dctn_ext.ops.scaling import SCALING_OPERATOR, SCALINGS, scale_windows
from tests.ops.checks import error, noise, strided


def by_numpy(x, scaling):
    x = x.double().numpy()
    if scaling == "standard":
        return (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
    return (x - x.min(1, keepdims=True)) / np.ptp(x, 1, keepdims=True) if scaling == "minmax" else x


@pytest.fixture(params=["kernel", "reference"])
def scaled(request, anywhere):
    function = scale_windows if request.param == "kernel" else SCALING_OPERATOR.reference
    return lambda x, scaling: function(x.to(anywhere), scaling).cpu()


@pytest.mark.parametrize("scaling", SCALINGS)
def test_values(scaled, scaling):
    for length in (2, 15, 63, 64, 65, 129, 2047, 2048, 4099):
        for x in (3 + noise(2, length), strided(noise(2, length).double())):
            found = scaled(x, scaling)
            assert found.dtype == torch.float32
            assert error(found, by_numpy(x, scaling), dim=1) < 1e-6


def test_gain_offset_and_a_spike_cost_no_digits(scaled):
    x = noise(1, 3000)
    spiked = x.index_fill(1, torch.tensor([7]), 1e4)
    for hard in (x * 1e30, x * 1e-30, x + 1e4, x.double() + 2**30, x.double() * 1e150, spiked):
        assert error(scaled(hard, "standard"), by_numpy(hard, "standard")) < 1e-6


@pytest.mark.parametrize("scaling", SCALINGS)
def test_unfit_windows_become_nan(scaled, scaling):
    x = noise(8, 150)
    x[1], x[2, 0], x[3, 70], x[4, 149], x[5, 3], x[6, 149] = 0.1, torch.nan, torch.nan, torch.nan, torch.inf, -torch.inf
    found = scaled(x, scaling)
    assert found[1:7].isnan().all()
    assert found[[0, 7]].isfinite().all()


def test_registration_and_gradient(device):
    x = noise(2, 70).to(device)
    torch.library.opcheck(SCALING_OPERATOR.op, (x, "standard", False))
    weights = noise(2, 70, seed=1).to(device)
    (found,) = torch.autograd.grad(scale_windows(x.requires_grad_(), "standard"), x, weights)
    torch.testing.assert_close(found, torch.autograd.grad(torch.layer_norm(x, [70], eps=0), x, weights)[0])
