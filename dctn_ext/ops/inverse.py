"""The inverse wavelet transform."""

import functools
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from dctn_ext.ops import reference
from dctn_ext.ops.arguments import check_batch, check_choice, from_array, like_input, one_batch
from dctn_ext.ops.banks import NORMS
from dctn_ext.ops.dispatch import Operator, Place
from dctn_ext.ops.padding import PADDINGS
from dctn_ext.ops.plans import scale_list
from dctn_ext.ops.transform import CWT_OPERATOR
from dctn_ext.ops.wavelets import scales_tensor

# One row alone gives its centre a response of 0.5. Frequencies whose response is below this are faded out.
_WEAKEST_RESPONSE = 0.05
_STEPS = 6


class _Adjoint(Operator):
    """The transpose of the cwt operator: (N, S, 2 T) -> (N, T). For zero or periodic padding."""

    name = "cwt_adjoint"
    arguments = "Tensor y, Tensor scales, str wavelet, str kind, str padding"
    tensors = 2

    def allocate(self, keep: bool, *args: Any) -> tuple[Tensor, None]:
        y, *rest = args
        check_batch(y, "coefficients", ("batch", "scales", "samples"))
        x = y.new_empty(y.shape[0], y.shape[2] // 2)
        if CWT_OPERATOR.result_shape(x, *rest) != y.shape:
            raise ValueError(f"coefficients must have a row for each of the {len(rest[0])} scales, not {y.shape[1]}")
        return x, None

    def has_kernel(self, *args: Any) -> bool:
        return CWT_OPERATOR.has_kernel(*args)

    def forward(self, library: ModuleType, place: Place, out: Tensor, kept: Tensor | None, *args: Any) -> None:
        CWT_OPERATOR.backward(library, place, args[0], None, [out], out, *args[1:])

    def backward(
        self, library: ModuleType, place: Place, grad: Tensor, kept: Any, grads: Sequence[Any], *args: Any
    ) -> None:
        CWT_OPERATOR.forward(library, place, grads[0], None, grad, *args[1:])

    def reference(self, *args: Any) -> Tensor:
        y, scales, wavelet, kind, padding = args
        # A Morlet is its own conjugate mirror image, so each row goes through its filter once more.
        rows = torch.complex(y[..., ::2], y[..., 1::2]).unbind(1)
        filtered = (
            reference.cwt(row, [scale], wavelet, padding=padding, norm=kind)
            for row, scale in zip(rows, scale_list(scales), strict=True)
        )
        return functools.reduce(torch.add, filtered).real.squeeze(1)


ADJOINT_OPERATOR = _Adjoint()


def icwt(coefficients: Any, scales: Any, wavelet: str = "cmor3-3", *, padding: str = "zeros", norm: str = "l2") -> Any:
    """The signal whose `cwt`, with the same arguments, is closest to `coefficients`, within the band the scales cover.

    A frequency is covered if some row passes a third or more of it; the others, the mean among them, are faded out.
    With "periodic" or "reflect" padding the covered band comes back to rounding error. With "zeros" the signal's
    abrupt ends spill outside that band, which leaves an error of about 0.5%, and the call costs twelve transforms.

    Args:
        coefficients: Complex (..., S, T), as a tensor or a NumPy array; the result, (..., T), is of the same kind.
    """
    given = from_array(coefficients, "coefficients")
    if given.dtype not in (torch.complex64, torch.complex128) or given.ndim < 2:
        raise ValueError(f"coefficients must be complex (..., scales, samples), not {given.dtype} {tuple(given.shape)}")
    check_choice(norm, "norm", NORMS)
    check_choice(padding, "padding", PADDINGS)
    chosen, length = scales_tensor(scales), given.shape[-1]
    rows = one_batch(given, 2)
    if padding == "reflect":  # a real signal that is even about its ends has coefficients that are conjugate there
        rows = torch.cat([rows, rows[..., 1:-1].flip(-1).conj()], -1)
    interleaved = torch.view_as_real(rows.resolve_conj()).flatten(-2)
    signals = _solve(interleaved, chosen, wavelet, norm, "zeros" if padding == "zeros" else "periodic")
    return like_input(signals[:, :length].reshape(*given.shape[:-2], length), coefficients)


def _solve(y: Tensor, scales: Tensor, wavelet: str, norm: str, padding: str) -> Tensor:
    """Least squares, with every row brought to the same gain and a penalty on the frequencies that none covers."""

    def there_and_back(x: Tensor, padding: str) -> Tensor:
        return ADJOINT_OPERATOR(CWT_OPERATOR(x, scales, wavelet, norm, padding), scales, wavelet, f"1/{norm}", padding)

    residual = ADJOINT_OPERATOR(y, scales, wavelet, f"1/{norm}", padding)
    batch, length = residual.shape
    if batch == 0:
        return residual
    size = 2 * length if padding == "zeros" else length

    def filtered(x: Tensor, gains: Tensor) -> Tensor:
        return torch.fft.irfft(torch.fft.rfft(x, size) * gains, size)[:, :length]

    # With periodic padding, there and back is one filter. An impulse measures its response, which is divided out.
    response = torch.fft.rfft(there_and_back(torch.eye(1, size, dtype=y.dtype, device=y.device), "periodic")).real
    divisor = response.clamp(min=_WEAKEST_RESPONSE)
    direction = filtered(residual, 1 / divisor)
    if padding != "zeros":
        return direction

    # With zeros that is wrong near the ends, and serves as the preconditioner of conjugate gradients.
    def dot(a: Tensor, b: Tensor) -> Tensor:
        return (a.double() * b).sum(-1, keepdim=True).clamp(min=1e-150)

    x, progress = torch.zeros_like(residual), dot(residual, direction)
    for _ in range(_STEPS):
        image = there_and_back(direction, padding) + filtered(direction, divisor - response)
        step = (progress / dot(direction, image)).to(x.dtype)
        x, residual = x + step * direction, residual - step * image
        correction = filtered(residual, 1 / divisor)
        progress, before = dot(residual, correction), progress
        direction = correction + (progress / before).to(x.dtype) * direction
    return x
