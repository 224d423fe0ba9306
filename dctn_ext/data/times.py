"""Time columns: whether their samples are evenly spaced, and at what rate."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dctn_ext.data.blocks import blocks
from dctn_ext.data.channels import CLOCK_PERIOD, Channel
from dctn_ext.data.rates import TOLERANCE, Rate, rates_of_step


class _Place(NamedTuple):
    value: float
    row: int


def rates_of_times(column: Channel, times: np.ndarray) -> list[Rate]:
    """What the whole span of a time column says of the rate, as printed times are rounded. Uneven times are refused."""
    source = f"column {column.column if column.name is None else column.name!r}"
    span, shortest, longest = 0.0, _Place(np.inf, 0), _Place(-np.inf, 0)
    for start, block in blocks(times[1:]):
        steps = _steps(column, times, start, len(block))
        span += steps.sum()
        shortest = min(shortest, _Place(steps.min(), start + int(steps.argmin()) + 1))
        longest = max(longest, _Place(steps.max(), start + int(steps.argmax()) + 1))
    if len(times) < 2 or shortest.value == longest.value == 0:
        return []

    step, rounding = span / (len(times) - 1), _rounding(times, column.head.dtype)
    # Where nearly all steps are alike, as those of 0.0001 s at 10 kHz, rounding is no excuse for one that is not.
    excuse = 0 if step < 1.01 * shortest.value or step > 0.99 * longest.value else rounding
    if shortest.value < 0:
        problem, row = "a step back", shortest.row
    elif longest.value > 1.5 * step + excuse:
        problem, row = "a gap", longest.row
    elif shortest.value == 0 and not excuse:
        problem, row = "a repeated time", shortest.row
    elif (bend := _furthest_from_even(column, times, step)).value > rounding + step + span * TOLERANCE / 4:
        problem, row = "a change of the sampling rate", bend.row
    else:
        rates = rates_of_step(source, step, column.time_unit or "", (longest.value - shortest.value) / span)
        if column.time_unit is None:
            return [replace(rate, flaw="is not named as a time") for rate in rates if len(rate.readings) == 1]
        return rates
    raise ValueError(f"{column.locate(row)} is {problem} in the time {source}; samples must be evenly spaced")


def _steps(column: Channel, times: np.ndarray, start: int, count: int) -> np.ndarray:
    steps = np.diff(times[start : start + count + 1].astype(np.float64, copy=False))
    return steps - CLOCK_PERIOD * np.round(steps / CLOCK_PERIOD) if column.is_clock else steps


def _furthest_from_even(column: Channel, times: np.ndarray, step: float) -> _Place:
    """Two rates in one column make no step stand out, but bend the times away from a straight line."""
    furthest, carried = _Place(0.0, 0), 0.0
    for start, block in blocks(times[1:]):
        drift = carried + np.cumsum(_steps(column, times, start, len(block)) - step)
        row, carried = int(abs(drift).argmax()), drift[-1]
        furthest = max(furthest, _Place(abs(drift[row]), start + row + 1))
    return furthest


def _rounding(times: np.ndarray, stored_as: np.dtype) -> float:
    """How coarsely the times are stored: their last printed digit, or their type's precision, at the coarser end."""
    largest = max(abs(times[0]), abs(times[-1]))
    rounding = float(np.spacing(np.array(largest, stored_as if stored_as.kind == "f" else np.float64)))
    for end in (times[:100], times[-100:]):
        for digit in 10.0 ** np.arange(6, -10, -1):
            scaled = end.astype(np.float64) / digit
            if abs(scaled).max() > 0.5 and np.allclose(scaled, np.round(scaled), rtol=0, atol=1e-3):
                rounding = max(rounding, float(digit))
                break
    return rounding
