"""Reads the filters and resize weights out of the plan by which the kernel computes a float32 scalogram.

That scalogram is up to 3e-3 off the exact one, which is enough to move a probability by far more. An export agrees
with the model only if it takes the same magnitudes, so it takes the same tables. The structs are those of
csrc/cwt/plan.h and pool.h, which say what each field means.
"""

from ctypes import Structure, c_bool, c_double, c_float, c_int, c_int64, sizeof
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dctn_ext.ops.jit.loader import kernels
from dctn_ext.ops.plans import Request, make_plan

_CORNER_WEIGHTS = 8


@dataclass(frozen=True)
class Filter:
    """Ties subband sample j to the positions ``first + j * step + m``, by (2, length) real and imaginary `taps`."""

    first: int
    step: int
    taps: NDArray[np.float32]


@dataclass(frozen=True)
class Pixel:
    """A weighted sum of the values from number `first` on."""

    first: int
    weights: NDArray[np.float32]


@dataclass(frozen=True)
class Group:
    """Neighbouring scales: the filter that makes their subband, and each one's filter from there to its row.

    A row has the values in `outputs`, `stride` samples apart, whose magnitudes make the image's `columns`.
    """

    analysis: Filter
    synthesis: list[Filter]
    stride: int
    outputs: range
    columns: list[Pixel]


def _struct(**fields: Any) -> Any:
    return type("Struct", (Structure,), {"_fields_": list(fields.items())})


def _indices(names: str) -> dict[str, Any]:
    return dict.fromkeys(names.split(), c_int64)


_SPAN = _struct(**_indices("begin end"))
_PIXEL = _struct(values=_SPAN, corners=c_int64 * 3, peak=c_float, height=c_float, slope=c_float)
_POOL = _struct(
    **_indices("pixels stride"), wide=c_bool, stored=c_int64, reach=c_double * 3, **_indices("pixel_table weight_table")
)
_FILTER = _struct(**_indices("first length step"), log2_step=c_int, **_indices("re im"))
_ROW = _struct(**_indices("scale group"), synthesis=_FILTER)
_GROUP = _struct(rows=_SPAN, outputs=_SPAN, analysis=_FILTER, longest=_FILTER, time=_POOL, before=c_int64 * 2)
_PLAN = _struct(**_indices("bytes rows groups components row_table group_table"), scales=_POOL)


def read_plan(scales: NDArray[np.float64], wavelet: str, length: int, size: int) -> tuple[list[Group], list[Pixel]]:
    """For rising `scales` and `length` samples: the groups in order, and the image's `size` rows over the scales."""
    library = kernels("cpu")
    if library is None:
        raise ValueError("DCTN's wavelet filters come from the compiled kernels; `dctn info` says why there are none")
    request = Request(scales.tobytes(), wavelet, "l2", image=(size, size, True, True))
    block = make_plan(library, request, length, sizeof(c_float))[0].numpy()
    plan = _PLAN.from_buffer(block)
    rows = (_ROW * plan.rows).from_buffer(block, plan.row_table)
    groups = [
        Group(
            _filter(block, group.analysis),
            [_filter(block, row.synthesis) for row in rows[group.rows.begin : group.rows.end]],
            group.time.stride,
            range(group.outputs.begin, group.outputs.end),
            _pixels(block, group.time),
        )
        for group in (_GROUP * plan.groups).from_buffer(block, plan.group_table)
    ]
    return groups, _pixels(block, plan.scales)


def _filter(block: NDArray[np.uint8], found: Any) -> Filter:
    taps = [np.frombuffer(block, np.float32, found.length, offset) for offset in (found.re, found.im)]
    return Filter(found.first, found.step, np.stack(taps))


def _pixels(block: NDArray[np.uint8], pool: Any) -> list[Pixel]:
    table = np.frombuffer(block, np.float32, pool.pixels * pool.stored, pool.weight_table).reshape(pool.pixels, -1)
    pixels = []
    for pixel, stored in zip((_PIXEL * pool.pixels).from_buffer(block, pool.pixel_table), table, strict=True):
        count = pixel.values.end - pixel.values.begin
        weights = stored[:count]
        if pool.wide:
            weights = pixel.height - pixel.slope * abs(np.arange(count, dtype=np.float32) - pixel.peak)
            for corner, near in zip(pixel.corners, stored.reshape(-1, _CORNER_WEIGHTS), strict=True):
                weights[corner : corner + _CORNER_WEIGHTS] = near
        pixels.append(Pixel(pixel.values.begin, weights))
    return pixels
