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
from dctn_ext.ops.transform import CWT_OPERATOR
from dctn_ext.ops.wavelets import scales_tensor

# One row alone gives its centre a response of 0.5. Frequencies whose response is below this are faded out.
_WEAKEST_RESPONSE = 0.05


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
            for row, scale in zip(rows, scales.tolist(), strict=True)
        )
        return functools.reduce(torch.add, filtered).real.squeeze(1)


ADJOINT_OPERATOR = _Adjoint()


def icwt(coefficients: Any, scales: Any, wavelet: str = "cmor3-3", *, padding: str = "zeros", norm: str = "l2") -> Any:
    """The signal whose `cwt`, with the same arguments, is closest to `coefficients`, within the band the scales cover.

    A frequency is covered if some row passes a third or more of it; the others, the mean among them, are faded out.
    With "periodic" or "reflect" padding the covered band comes back to rounding error. With "zeros" the coefficients
    beyond the ends are lost, so that holds only away from the ends.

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
    dual = (chosen, wavelet, f"1/{norm}")
    interleaved = torch.view_as_real(rows.resolve_conj()).flatten(-2)
    blurred = ADJOINT_OPERATOR(interleaved, *dual, "zeros" if padding == "zeros" else "periodic")
    if len(blurred) > 0:
        # Transform and adjoint together are one filter. An impulse measures its response, which is then divided out.
        size = 2 * length if padding == "zeros" else rows.shape[-1]
        impulse = torch.eye(1, size, dtype=blurred.dtype, device=blurred.device)
        echo = ADJOINT_OPERATOR(CWT_OPERATOR(impulse, chosen, wavelet, norm, "periodic"), *dual, "periodic")
        response = torch.fft.rfft(echo).real.clamp(min=_WEAKEST_RESPONSE)
        blurred = torch.fft.irfft(torch.fft.rfft(blurred, size) / response, size)
    return like_input(blurred[:, :length].reshape(*given.shape[:-2], length), coefficients)
