"""Comparisons that the operator tests share."""

import torch

EXACT = 1e-11  # float64 against float64


def error(found, expected, dim=None):
    """The relative L2 error; with `dim`, the largest over the other dimensions."""
    found, expected = torch.as_tensor(found).detach().cpu(), torch.as_tensor(expected).detach().cpu()
    assert found.shape == expected.shape
    size = torch.linalg.vector_norm(expected, dim=dim).clamp(min=1e-300)
    return float((torch.linalg.vector_norm(found - expected, dim=dim) / size).max())


def strided(x):
    """The same values with every stride changed, in memory that is NaN around them."""
    room = torch.full([2 * n + 1 for n in reversed(x.shape)], torch.nan, dtype=x.dtype, device=x.device)
    view = room[(slice(1, None, 2),) * x.ndim].permute(tuple(reversed(range(x.ndim))))
    return view.copy_(x)


def compare(operator, reference, inputs, device, *, value, gradient=None, exact=EXACT, layout=lambda x: x):
    """Checks values and gradients in both precisions against autograd on the float64 reference."""
    leaves = [x.double().requires_grad_() for x in inputs]
    expected = reference(*leaves)
    cotangent = torch.randn(expected.shape, dtype=expected.dtype, generator=torch.Generator().manual_seed(1))
    expected_grads = torch.autograd.grad(expected, leaves, cotangent)
    for dtype, limits in [(torch.float32, (value, gradient or value)), (torch.float64, (exact, exact))]:
        given = [layout(x.to(device, dtype)).detach().requires_grad_() for x in inputs]
        found = operator(*given)
        assert found.real.dtype == dtype
        assert (off := error(found, expected)) <= limits[0], f"{dtype}: the value is off by {off:.1e}"
        grads = torch.autograd.grad(found, given, layout(cotangent.to(found)))
        for grad, expected_grad in zip(grads, expected_grads, strict=True):
            assert (off := error(grad, expected_grad)) <= limits[1], f"{dtype}: a gradient is off by {off:.1e}"


def noise(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def tone(length, cycles_per_sample, phase=0.0):
    return torch.sin(2 * torch.pi * cycles_per_sample * torch.arange(length, dtype=torch.float64) + phase)
