"""The continuous wavelet transform."""

import math
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from dctn_ext.ops import reference
from dctn_ext.ops.arguments import check_batch, check_choice, from_array, like_input, one_batch, real_tensor
from dctn_ext.ops.banks import KINDS, NORMS
from dctn_ext.ops.dispatch import Operator, Place, is_plain, is_transformed
from dctn_ext.ops.padding import PADDINGS, extend, fold
from dctn_ext.ops.plans import Request, check_scales_shape, run_plan, scale_bytes, scale_list
from dctn_ext.ops.wavelets import scales_tensor

_MOST_MARGIN = 1 << 26
_EXTENDED_SAMPLES = 1 << 22  # held at once, unless one signal is longer


class _Cwt(Operator):
    """(N, T) -> (N, S, 2 T), real and imaginary parts interleaved; (N, S, T) for the real wavelet."""

    name = "cwt"
    arguments = "Tensor x, Tensor scales, str wavelet, str kind, str padding"
    tensors = 2

    def result_shape(self, x: Tensor, scales: Tensor, wavelet: str, kind: str, padding: str) -> tuple[int, int, int]:
        check_batch(x, "x", ("batch", "samples"))
        check_scales_shape(scales)
        check_choice(kind, "kind", KINDS)
        check_choice(padding, "padding", PADDINGS[:1] if kind == "pywt" else PADDINGS)
        return x.shape[0], scales.shape[0], x.shape[1] * (1 if wavelet == "morl" else 2)

    def allocate(self, keep: bool, *args: Any) -> tuple[Tensor, None]:
        return args[0].new_empty(self.result_shape(*args)), None

    def has_kernel(self, *args: Any) -> bool:
        return _request(*args).bank().gaussian

    def forward(self, library: ModuleType, place: Place, out: Tensor, kept: Tensor | None, *args: Any) -> None:
        x, padding, request = args[0], args[-1], _request(*args)
        if padding == "zeros":
            run_plan(library, place, request, x, out)
        else:
            for rows in _batches(x, request.margin):
                run_plan(library, place, request, extend(x[rows], request.margin, padding), out[rows])
        for source, echo, gain in _echoes(request, x, out):
            echo.add_(source, alpha=gain)

    def backward(
        self, library: ModuleType, place: Place, grad: Tensor, kept: Any, grads: Sequence[Any], *args: Any
    ) -> None:
        (grad_x,), padding, request = grads, args[-1], _request(*args)
        if padding == "zeros":
            run_plan(library, place, request, grad_x, grad, grad_x)
        else:
            for rows in _batches(grad_x, request.margin):
                extended = grad.new_empty(len(grad[rows]), grad_x.shape[1] + 2 * request.margin)
                run_plan(library, place, request, extended, grad[rows], extended)
                grad_x[rows] = fold(extended, request.margin, padding)
        for source, echo, gain in _echoes(request, grad_x, grad):
            source.add_(echo, alpha=gain)

    def reference(self, *args: Any) -> Tensor:
        x, scales, wavelet, kind, padding = args
        if kind == "pywt":
            result = reference.pywt_cwt(x, scale_list(scales), wavelet)
        else:
            result = reference.cwt(x, scale_list(scales), wavelet, padding=padding, norm=kind)
        return _interleaved(result)

    def write_reference(self, out: Tensor, *args: Any) -> None:
        x, scales, wavelet, kind, _ = args
        if kind != "pywt":
            return super().write_reference(out, *args)
        done = 0  # cut wavelets always come this way, so their rows go straight to their place
        for rows in reference.pywt_rows(x, scale_list(scales), wavelet):
            out.narrow(1, done, rows.shape[1]).copy_(_interleaved(rows))
            done += rows.shape[1]


def _interleaved(rows: Tensor) -> Tensor:
    return torch.view_as_real(rows).flatten(-2) if rows.is_complex() else rows


def _request(x: Tensor, scales: Tensor, wavelet: str, kind: str, padding: str) -> Request:
    request = Request(scale_bytes(scales), wavelet, kind)
    if padding == "zeros":
        return request
    # Beyond this many sigmas a Gaussian is below the type's rounding.
    margin = math.ceil((8.5 if x.dtype == torch.float64 else 6.0) * request.bank().waves[:, 0].max())
    if margin > _MOST_MARGIN:
        raise ValueError(
            f"scales: with padding={padding!r} a wavelet may reach {_MOST_MARGIN} samples, but the largest reaches "
            f"{margin}"
        )
    return request._replace(margin=margin)


def _batches(x: Tensor, margin: int) -> Iterator[slice]:
    step = max(1, _EXTENDED_SAMPLES // (x.shape[1] + 2 * margin))
    return (slice(first, first + step) for first in range(0, len(x), step))


def _echoes(request: Request, x: Tensor, y: Tensor) -> Iterator[tuple[Tensor, Tensor, float]]:
    """The stretches of x and of the real part of y that each far tap ties together, and its gain."""
    length = x.shape[1]
    for row, lag, gain in request.bank().echoes:
        if lag < length:
            step = y.shape[2] // length
            yield x[:, lag:], y[:, row, : step * (length - lag) : step], gain


CWT_OPERATOR = _Cwt()


def as_complex(interleaved: Tensor, batch: Sequence[int]) -> Tensor:
    """(N, S, 2 T) -> complex (*batch, S, T), as a view."""
    return torch.view_as_complex(interleaved.view(*batch, interleaved.shape[1], interleaved.shape[2] // 2, 2))


def cwt(
    x: Any, scales: Any, wavelet: str = "cmor3-3", *, padding: str = "zeros", norm: str = "l2", out: Any = None
) -> Any:
    """The complex Morlet transform ``W[a, b] = a**-0.5 * sum_t x[t] * conj(psi((t - b) / a))``.

    Args:
        x: Real signals (..., T), as a tensor or a NumPy array; the result is of the same kind.
        scales: S scales in samples, in any order, none below twice the wavelet's centre frequency.
        wavelet: "cmorB-C", for ``psi(u) = (pi*B)**-0.5 * exp(-u**2 / B + 2j*pi*C*u)``.
        padding: How x continues past its ends: "zeros", "reflect" (about the end samples) or "periodic".
        norm: "l2" is the formula above. Under "amplitude", a tone at a row's centre reads its own amplitude.
        out: Where to write the result. Not with autograd.

    Returns:
        Complex coefficients (..., S, T): complex128 for float64, and complex64 otherwise.
    """
    signals = real_tensor(from_array(x, "x"), "x", "(..., samples)")
    check_choice(norm, "norm", NORMS)
    args = (one_batch(signals, 1), scales_tensor(scales), wavelet, norm, padding)
    if out is None:
        return like_input(as_complex(CWT_OPERATOR(*args), signals.shape[:-1]), x)
    _write(out if isinstance(out, Tensor) else torch.from_numpy(out), signals, args)
    return out


def _write(out: Tensor, x: Tensor, args: tuple[Any, ...]) -> None:
    if torch.is_grad_enabled() and (x.requires_grad or out.requires_grad):
        raise RuntimeError("out= does not support autograd, but x or out requires a gradient")
    batch, scales, reals = CWT_OPERATOR.result_shape(*args)
    shape = (*x.shape[:-1], scales, x.shape[-1])
    dtype = torch.complex128 if x.dtype == torch.float64 else torch.complex64
    if (out.shape, out.dtype, out.device) != (shape, dtype, x.device):
        raise ValueError(
            f"out must be {dtype} of shape {shape} on {x.device}, not {out.dtype} {tuple(out.shape)} on {out.device}"
        )
    if (
        not torch.compiler.is_compiling()
        and not is_transformed()
        and is_plain(x, out)
        and out.is_contiguous()
        and not out.is_conj()
        and not _overlap(x, out)
    ):
        CWT_OPERATOR.run(torch.view_as_real(out).view(batch, scales, reals), None, args)
        torch.autograd.graph.increment_version(out)
    else:
        out.copy_(as_complex(CWT_OPERATOR(*args), x.shape[:-1]))


def _overlap(x: Tensor, out: Tensor) -> bool:
    memory = x.untyped_storage()
    return out.data_ptr() - memory.nbytes() < memory.data_ptr() < out.data_ptr() + out.nbytes
