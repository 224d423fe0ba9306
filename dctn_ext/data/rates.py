"""Settling a recording's sampling rate from what the file and the user state."""

import numpy as np

from dctn_ext.data.channels import Channel, Contents
from dctn_ext.data.recording import checked_rate

_TOLERANCE = 1e-3
_UNITS_PER_SECOND = {"micro": 1e6, "m": 1e3, "u": 1e6, "µ": 1e6, "μ": 1e6, "n": 1e9, "s": 1.0}
# Read as milliseconds, a time column that gives this rate in seconds would give 1 MHz: beyond any accelerometer.
_SURELY_SECONDS = 1000.0


def settle_rate(contents: Contents, signal: Channel, given: float | None) -> float:
    """The rate of `signal` in Hz. There must be a source for it, and all sources must agree."""
    rates = ({} if given is None else {"the given fs": given}) | contents.rates
    for channel in contents.channels:
        if len(channel.values) == len(signal.values) and (rate := _rate_of_times(channel)):
            rates[f"column {channel.name!r}"] = rate
    if not rates:
        raise ValueError("the sampling rate is not stated; give it in Hz with --fs, fs= or the manifest's fs column")
    (source, rate), *others = rates.items()
    for other_source, other in others:
        if not abs(other - rate) <= _TOLERANCE * rate:
            raise ValueError(f"{source} says {rate:g} Hz, but {other_source} says {other:g} Hz")
    return checked_rate(rate)


def _rate_of_times(column: Channel) -> float | None:
    """The rate from a time column's whole span, as printed times are rounded; None if unit or digits do not tell."""
    if (unit := column.time_unit) is None or column.is_text:
        return None
    times = column.numbers()
    if times[-1] == times[0]:
        return None
    span, steps = times[-1] - times[0], np.diff(times)
    step, rounding = span / len(steps), _rounding(column.values)
    if (uneven := np.flatnonzero((steps < 0) | (steps > 1.5 * step + rounding))).size:
        place = column.locate(int(uneven[np.argmax(abs(steps[uneven]))]) + 1)
        raise ValueError(f"{place} is a gap or a step back in column {column.name!r}; samples must be evenly spaced")
    if (doubt := np.ptp(steps) / span + 1e-9) > _TOLERANCE:
        return None
    # The roundest rate that the times allow, so that 12000 Hz does not come back as 11999.99.
    rate = next(near for digits in range(1, 18) if abs((near := float(f"{1 / step:.{digits}g}")) * step - 1) <= doubt)
    if not unit:
        return rate if rate >= _SURELY_SECONDS else None
    return rate * next(count for prefix, count in _UNITS_PER_SECOND.items() if unit.startswith(prefix))


def _rounding(times: np.ndarray) -> float:
    """How coarsely the times are stored: their last printed digit, or their type's precision. The end is coarsest."""
    tail = times[-100:].astype(np.float64)
    precision = float(np.spacing(abs(times).max()))
    for digit in 10.0 ** np.arange(0, -10, -1):
        if np.allclose(tail / digit, np.round(tail / digit), rtol=0, atol=1e-3):
            return max(float(digit), precision)
    return precision
